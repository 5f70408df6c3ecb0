"""Other packages' fits: how each is read, and how its coefficients are matched to the levels."""
