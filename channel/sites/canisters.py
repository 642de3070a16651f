"""Taking a canister's files."""

from pathlib import Path

from channel.plan.model import Canister, Plan
from channel.spool.home import Home


def fetch(owner: Home, base: Path, plan: Plan, canister: Canister) -> int:
    raise NotImplementedError


def is_behind(owner: Home, canister: Canister) -> bool:
    raise NotImplementedError
