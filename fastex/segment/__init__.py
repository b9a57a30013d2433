"""Labelling every pixel of an image, from a few strokes."""
