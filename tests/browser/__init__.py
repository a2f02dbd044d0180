"""A package, so that one browser can serve all of it and end with it."""
