"""Sizes past which a model is refused, before anything large is allocated."""

MAX_LEVELS = 1_000
MAX_TERMS = 2_000
MAX_NESTING = 32
MAX_INTERACTION_ORDER = 12
MAX_FORMULA_LENGTH = 100_000
