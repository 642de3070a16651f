"""The do/output/done folders: the one place that commits and moves files."""
