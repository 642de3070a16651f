"""Getting answers out of the store."""
