"""Sentences, with a text model."""
