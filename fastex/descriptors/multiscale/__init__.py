"""The local descriptors of `TextureEmbedding`: three kinds, each taken over an image pyramid."""
