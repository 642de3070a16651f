"""Distinguished names: a resource is the file's prefix, then the node, then the object."""

from collections.abc import Iterable
from functools import lru_cache


def node_name(prefix: str, local: str, unnamed: str) -> str:
    prefix, local = _keyed("dnPrefix", prefix), _keyed("ManagedElement", local)
    if prefix and local:
        return resource_names(prefix, [local.encode()])[0].decode()
    return prefix or local or _keyed("ManagedElement", unnamed)


def resource_names(node: str, objects: Iterable[bytes]) -> list[bytes]:
    """Each object's name under the node. Parts that end the one and begin the other count once."""
    endings = _endings(node)
    whole = endings[0]

    def joined(name: bytes) -> bytes:
        if not name:
            return whole[:-1]
        if b"=" not in name:
            return whole + b"measObjLdn=" + name
        name += b","
        shared = next(filter(name.startswith, endings), b"")
        return (whole + name[len(shared) :])[:-1]

    first_parts = tuple(ending.partition(b",")[0] for ending in endings)
    return [
        joined(name) if name.startswith(first_parts) or name.find(b"=") < 0 else whole + name
        for name in map(bytes.strip, objects)
    ]


@lru_cache(maxsize=64)
def _endings(node: str) -> tuple[bytes, ...]:
    """The name from each of its parts on, longest first, with a closing comma."""
    parts = node.encode(errors="replace").rsplit(b",", 64)
    return tuple(b",".join(parts[at:]) + b"," for at in range(len(parts)))


def _keyed(key: str, name: str) -> str:
    name = name.strip().strip(",")
    return f"{key}={name}" if name and "=" not in name else name
