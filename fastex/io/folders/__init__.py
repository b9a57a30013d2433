"""Folders of images: finding the files, and reading classes, groups and parts from their paths."""

from .listing import IMAGE_SUFFIXES, Folder, NoImages, list_files, load_folder

__all__ = ["IMAGE_SUFFIXES", "Folder", "NoImages", "list_files", "load_folder"]
