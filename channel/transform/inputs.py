"""What is to be merged, in the order in which it applies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from channel.errors import ConfigError
from channel.formats import KeyMemo, RawFile
from channel.intake.arrivals import as_text, waiting
from channel.plan.model import Plan


@dataclass(frozen=True)
class Input:
    path: Path
    name: str  # what a rule's `match` is tried on
    label: str  # for people

    def open(self, plan: Plan, memo: KeyMemo) -> RawFile:
        rule = plan.source_rule(self.name)
        return RawFile(self.path, rule, plan.timezone, memo, plan.source_rule)


def listed(paths: Iterable[Path]) -> list[Input]:
    """The files as given, with a folder's in the order in which a channel would take them."""
    found = []
    for path in paths:
        if path.is_dir():
            found += [Input(a.path, a.name, as_text(str(a.path))) for a in waiting(path)]
        elif path.is_file():
            found.append(Input(path, as_text(path.absolute().as_posix()), as_text(str(path))))
        else:
            raise ConfigError(f"{path} is not a file or a folder. Save its content to a file.")
    return found


def check_spared(inputs: Sequence[Input], targets: Iterable[Path]) -> None:
    for target in filter(Path.exists, targets):
        if any(target.samefile(one.path) for one in inputs):
            raise ConfigError(
                f"{target} is among the inputs and would be overwritten. Choose another --out."
            )
