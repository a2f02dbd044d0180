"""Projections, and where rows and classes lie on them."""
