"""How those indicators train. Every module here imports torch."""
