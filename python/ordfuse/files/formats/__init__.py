"""One reader for each format. It gives a grid of text, or columns that have their types."""
