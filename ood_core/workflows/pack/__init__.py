"""From a study to a pack."""
