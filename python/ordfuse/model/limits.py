"""Sizes past which a model or a file is refused, before anything large is allocated."""

MAX_LEVELS = 1_000
MAX_SHRUNKEN_LEVELS = 20_000  # of an unordered factor, under select="predictive"
MAX_PAIRS = 20_000
MAX_TERMS = 2_000
MAX_BASIS_COLUMNS = 100
MAX_NESTING = 32
MAX_INTERACTION_ORDER = 12
MAX_FORMULA_LENGTH = 100_000

MAX_FILE_BYTES = 2_000_000_000  # of text, or of one sheet's XML, once unpacked
MAX_LINE_BYTES = 4_000_000
MAX_FILE_COLUMNS = 50_000
MAX_FILE_CELLS = 500_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_IMPUTATIONS = 1_000

MOST_NAMED = 50  # values that a message asks the user to correct
