"""Sizes that trade memory against speed. No result depends on them."""

# The most readings in a batch: enough to hide the cost of handling its names and committing it.
BATCH_ROWS = 5_000_000

# Every staged file names its raw files, so this bounds a footer.
BATCH_FILES = 2_000

# A worker that has fallen behind takes this many batches at once, so that late data which
# touches the same hours again and again is worked through once.
STEP_BATCHES = 32

# The most rows in a stored file, and so the most that one late reading makes a table rewrite.
# A batch's samples stay whole until they are merged.
TILE_ROWS = 1_800_000

# The most that a reader decodes of a file to reach one resource.
ROW_GROUP_ROWS = 262_144

# The rows that one thread holds at a time.
SLICE_ROWS = 2_700_000

# From this many rows, it pays to check whether regular polls can be handled as a matrix.
MATRIX_ROWS = 10_000

# With more legs than this to run again, resources that are ahead wait for the others.
IN_STEP_ROWS = 1_250

# Small files are merged once a partition has this many.
MERGE_FILES = 32

# Memory for the rows of the newest readings and samples: two batches' worth.
RECENT_BYTES = 288 << 20

# Memory for decoded columns that other row groups may repeat: a day's times and file numbers.
CHUNK_BYTES = 24 << 20
