"""The indicators that train a network of their own, and what they share."""
