"""Pictures, and a network that is run over them."""
