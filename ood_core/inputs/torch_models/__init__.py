"""A user's PyTorch model, run over pictures or a program's own rows."""
