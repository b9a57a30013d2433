"""The file formats, each by the library that knows it best."""
