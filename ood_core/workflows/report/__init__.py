"""Self-contained pages of HTML about a study."""
