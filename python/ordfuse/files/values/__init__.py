"""Turning a file's cells into numbers, labels, dates and truth values."""
