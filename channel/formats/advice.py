"""Refusals that carry the configuration which settles them."""

import glob
import json
from collections.abc import Sequence
from dataclasses import asdict

from channel.errors import RefusedFileError
from channel.plan.model import Column, Source

Setting = Column | Sequence[Column]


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
            action = "Add a rule like this to conf/channel.toml"
        else:
            action = "Change the file's rule in conf/channel.toml like this"
        keys = (
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in (present | self.settings).items()
        )
        return "\n".join([f"{self} {action}, and deliver the file again:", "", "[[source]]", *keys])
