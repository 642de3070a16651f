"""The client's settings, from the file and the variables that a `[[kafka]]` entry names."""

import os
import re
from pathlib import Path

from channel.errors import ConfigError
from channel.plan.kafka import Topic

_SECRET = re.compile(r"password|secret|pem|jaas|oauthbearer\.config")


def given(conf: Path, topic: Topic) -> dict[str, str]:
    """A variable overrides the file. No message repeats a line, which may hold a secret."""
    settings = {}
    if topic.settings_file:
        path = conf / topic.settings_file
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        except (OSError, UnicodeError) as error:
            why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise ConfigError(f"{path}, the `settings_file`, cannot be read: {why}.") from None
        for number, line in enumerate(map(str.strip, lines), 1):
            if found := re.fullmatch(r"([a-z][\w.]*)\s*=\s*(.*)", line):
                settings[found[1]] = found[2]
            elif line and not line.startswith("#"):
                raise ConfigError(
                    f"{path}, line {number}: expected a setting such as security.protocol=SSL."
                )
    if prefix := topic.settings_env:
        variables = {
            name.removeprefix(prefix).lower().replace("_", "."): value
            for name, value in os.environ.items()
            if name.startswith(prefix)
        }
        if not variables:
            raise ConfigError(f"No variable's name begins with {prefix}, the `settings_env`.")
        settings |= variables
    return settings


def without_secrets(text: str, settings: dict[str, str]) -> str:
    for key, value in settings.items():
        if value and _SECRET.search(key):
            text = text.replace(value, "…")
    return text
