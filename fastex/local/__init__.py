"""Local descriptors with their places, and the one pooler that makes vectors of them."""
