"""The stated limits. Each is set above real use, and input past one is refused at once."""

UPLOAD_BYTES = 2 * 2**30
UNPACKED_BYTES = 8 * 2**30
UNPACKING_RATIO = 200
"""How many times its own size a compressed file may unpack to, once past `ALWAYS_UNPACKED_BYTES`."""
ALWAYS_UNPACKED_BYTES = 128 * 2**20
READING_SECONDS = 900

ROWS = 20_000_000
COLUMNS = 20_000
CELLS = 500_000_000
COMBINED_TABLES = 200
LEVELS = 200
"""Of one categorical column."""
COUNT = 10_000_000_000
"""In one row. Far past it, rounding in the Poisson likelihood distorts the posterior."""

EXPOSURES = 2_000
COVARIATES = 1_000
"""Like `EXPOSURES`, counted after categories and splines are expanded."""
PRODUCTS = 1_000
"""Of exposures: all the pairs of 45."""
SHRUNK_TERMS = 1_500
"""Curves' bends, products and a modifier's differences together."""
MODIFIER_LEVELS = 20
GROUPINGS = 4
CROSSED_GROUPS = 2_000
"""In the smaller of two groupings that are not nested."""
REPLICATES = 2_000
COPIES = 200
DERIVED = 200

SPEC_BYTES = 2 * 2**20
SPEC_VALUES = 100_000
SPEC_DEPTH = 12
SPEC_PATTERNS = 500
NAME_LENGTH = 500

CHAINS = 32
DRAWS = 5_000_000
"""Of one chain."""
TARGET_ESS = 1_000_000
DRAWN_VALUES = 500_000_000
"""Chains x imputed copies x draws x columns of one fit."""
BATCH_JOBS = 5_000
MIN_CELL = 3
"""The lowest `min_cell`: under a lower one, a masked count could only be 1."""
