"""From marked rows to a better study."""
