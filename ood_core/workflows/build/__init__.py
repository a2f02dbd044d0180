"""`build`, `calibrate` and `rebuild`: from sources to a study."""
