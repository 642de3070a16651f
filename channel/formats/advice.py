"""Refusals that carry the configuration which settles them."""

import glob
import json
import re
from collections.abc import Sequence
from dataclasses import asdict

from channel.errors import RefusedFileError
from channel.plan.model import Column, Source

Setting = Column | Sequence[Column]

# Where a rule goes and what to do next. `channel transform` has no home, and puts its own words.
IN_A_HOME = "conf/channel.toml, and deliver the file again"

_STAMPED = re.compile(
    r"(?P<open>\[?)(?P<time>"
    r"(?:\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}[T :]|[A-Z][a-z]{2} +\d\d? (?:\d{4} )?)\d\d?:\d\d[\d:]*"
    r"(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d| [AP]M)?|\d{10,19}(?:\.\d+)?"
    r")(?P<close>\]?) +(?P<rest>.+)"
)
_WORD = re.compile(r"(?:(?P<key>[A-Za-z_][\w.-]*)=)?(?P<text>.*?)[,;]?")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?P<unit>[A-Za-z%/]*)")
_LEVEL = re.compile(r"(?i)\W*(?:trace|debug|info|notice|warn|warning|error)\W*")
_LONGEST_LINE = 1000


class NeedsRuleError(RefusedFileError):
    """A file cannot be read unaided. `settings` are the keys of the rule that would help."""

    def __init__(self, cause: str, **settings: Setting) -> None:
        super().__init__(cause)
        self.settings = settings

    def advice(self, file_name: str, rule: Source) -> str:
        """The cause and a whole rule, which keeps what the file's present rule says."""
        present = {key: value for key, value in asdict(rule).items() if value is not None}
        if rule == Source():
            present["match"] = glob.escape(file_name)
            action = "Add a rule like this to"
        else:
            action = "Change the file's rule like this in"
        keys = (f"{key} = {_toml(value)}" for key, value in (present | self.settings).items())
        return "\n".join([f"{self} {action} {IN_A_HOME}:", "", "[[source]]", *keys])


def pattern_for(line: str) -> str | None:
    """A `pattern` that reads a log line: a time, then words of which some are numbers."""
    stamped = _STAMPED.fullmatch(line.strip()) if len(line) <= _LONGEST_LINE else None
    if not stamped:
        return None
    names = {"timestamp"}
    words = [_word(word, names) for word in stamped["rest"].split()]
    if names <= {"timestamp", "resource"}:
        return None
    time = " +".join(r"\S+" for _ in stamped["time"].split())
    start = f"^{re.escape(stamped['open'])}(?P<timestamp>{time}){re.escape(stamped['close'])}"
    return " +".join([start, *words])


def _word(word: str, names: set[str]) -> str:
    """The pattern for one word. Adds the name of any group that it has to `names`."""
    parts = _WORD.fullmatch(word)
    assert parts
    key, text = parts["key"], parts["text"]
    if number := _NUMBER.fullmatch(text):
        name = re.sub(r"\W", "_", key, flags=re.ASCII) if key else f"value_{len(names)}"
        after = number["unit"] + word[parts.end("text") :]
    elif text and not _LEVEL.fullmatch(text):
        name, after = "resource", word[parts.end("text") :]
    else:
        return r"\S+"
    if name in names:
        return r"\S+"
    names.add(name)
    return rf"{re.escape(word[: parts.start('text')])}(?P<{name}>\S+){re.escape(after)}"


def _toml(value: object) -> str:
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
