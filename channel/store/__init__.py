"""Tables as Parquet files: their layout, reading, replacing and compaction."""
