"""Failures that a person can act on. The command line prints them without a traceback."""


class ChannelError(Exception):
    """The work could not be done."""

    exit_status = 1


class ConfigError(ChannelError):
    """The configuration or the command is wrong."""

    exit_status = 2


class RefusedFileError(ChannelError):
    """Nothing in a raw file can be loaded. The message gives the cause and the fix."""
