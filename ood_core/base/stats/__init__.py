"""Formulas on plain arrays."""
