"""The protocol of features, the table of their names, and a package for each method."""
