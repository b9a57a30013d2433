"""Reading image files and folders, and checking and converting arrays."""
