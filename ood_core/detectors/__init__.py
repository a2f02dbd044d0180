"""Indicators, one file each, and the ways to join them."""
