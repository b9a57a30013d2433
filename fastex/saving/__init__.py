"""Models as files, which every later release opens."""
