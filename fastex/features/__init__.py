"""Transformers from images to feature vectors, and the table of their names."""
