"""One checked image with its mask, and its pixels as kernels read them."""
