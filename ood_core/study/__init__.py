"""A study, and the folder that holds it. docs/formats.md describes the format."""
