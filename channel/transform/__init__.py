"""Raw files and query results merged into one long table, outside any home."""
