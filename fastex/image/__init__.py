"""Checked images, alone, in sequences and in pieces, and their conversion for the kernels."""
