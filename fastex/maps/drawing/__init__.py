"""Images and maps as pictures that a person can look at."""
