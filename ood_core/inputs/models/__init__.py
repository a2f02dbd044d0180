"""What every kind of model shares: where it runs, where it comes from, and ONNX."""
