"""A file-staging pipeline for network performance data."""
