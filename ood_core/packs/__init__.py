"""A pack's file."""
