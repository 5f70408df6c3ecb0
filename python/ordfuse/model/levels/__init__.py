"""A predictor's levels: their order, bins, those off the scale, and the codes of new values."""
