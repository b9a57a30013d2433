"""Search by example: the index, and exact nearest neighbours."""
