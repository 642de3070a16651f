"""The components. Each learns of work only through files, and none imports another."""
