"""A copy of the store's tables in PostgreSQL. Only `session` imports the driver."""


class DatabaseError(Exception):
    """The database cannot be loaded for now. The message holds no secret."""


class DroppedError(DatabaseError):
    """The server has closed the connection, and may well take a new one."""
