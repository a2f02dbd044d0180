"""What a user does with a study, one file or folder each."""
