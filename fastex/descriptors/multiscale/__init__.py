"""The local descriptors of `TextureEmbedding`: edges and colour, over an image pyramid."""
