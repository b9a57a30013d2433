"""Reading images, label images and folders, and writing files safely."""
