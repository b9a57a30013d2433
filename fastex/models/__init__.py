"""Models built on features, their evaluation, and their files."""
