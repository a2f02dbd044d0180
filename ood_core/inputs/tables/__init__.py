"""Tables of features, with or without logits."""
