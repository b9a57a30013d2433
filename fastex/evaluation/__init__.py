"""Measuring any model on images that it has not learnt from."""
