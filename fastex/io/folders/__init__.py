"""Folders of images: finding the files, and reading classes, groups and parts from their paths."""

from .listing import Folder, NoImages, list_files, load_folder

__all__ = ["Folder", "NoImages", "list_files", "load_folder"]
