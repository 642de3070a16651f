"""Failures that a person can act on. The command line prints them without a traceback."""


class ChannelError(Exception):
    """The work could not be done."""

    exit_status = 1


class ConfigError(ChannelError):
    """The configuration or the command is wrong."""

    exit_status = 2


class RefusedFileError(ChannelError):
    """Nothing in a raw file can be loaded. The message gives the cause and the fix."""


def missing_extra(subject: str, extra: str, error: ImportError) -> str:
    """What to say when a feature's optional packages cannot be imported."""
    return (
        f"{subject} needs the `{extra}` extra ({error}). In channel's source folder, run "
        f"`make extras` for .venv, or `pip install '.[{extra}]'` for an environment of your own."
    )
