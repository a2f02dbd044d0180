"""Pictures, or any other tensors, with a PyTorch model."""
