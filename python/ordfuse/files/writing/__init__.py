"""Writing tables of data, and any file all at once or not at all."""
