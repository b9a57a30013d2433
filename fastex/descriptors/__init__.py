"""Functions from one image to its local descriptors."""
