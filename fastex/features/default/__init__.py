"""The default features: edges, lines and colour over an image pyramid."""
