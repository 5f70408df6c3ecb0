"""A table's columns as numbers or as codes with labels, and how they were read."""
