"""A program's own rows, from a DataLoader, a Dataset or an array, for any kind of input."""
