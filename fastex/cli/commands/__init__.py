"""One file for each command. Its docstring is its help, and `main` lists it."""
