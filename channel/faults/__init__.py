"""What keeps a stage going when a file, the disk or its own process fails. See docs/faults.md."""
