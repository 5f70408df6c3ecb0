"""Finding the table in a grid: its header, and the rows that are not data."""
