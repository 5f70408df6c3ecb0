"""What is computed from the `Estimates` of fits: tests, bands and predictions."""
