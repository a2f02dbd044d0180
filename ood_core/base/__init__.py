"""What knows nothing of studies: errors, progress, files, jobs, formulas and search."""
