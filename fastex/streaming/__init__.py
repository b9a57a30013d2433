"""Input that need not fit in memory: many images, one huge image, and Dask."""
