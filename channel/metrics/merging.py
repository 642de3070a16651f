"""Several frames made one."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from channel import tuning
from channel.arrays import Array, Ints
from channel.metrics.frame import Frame
from channel.metrics.names import unite


def merge(frames: Iterable[Frame]) -> Frame:
    """All the rows, sorted, of one or more frames. Rows with the same key keep their order."""
    given = list(frames)
    filled = [frame for frame in given if len(frame)]
    if len(filled) > 1 and _are_abreast(filled):
        return _side_by_side(filled).sorted()
    return join(given).sorted()


def merge_by_range(frames: Sequence[Frame]) -> list[Frame]:
    """As `merge`, for frames that share their resources and are not empty. Those whose ranges of
    resources do not meet are left apart, which spares copying them."""
    lows, highs = (np.sort([frame.resource[end] for frame in frames]) for end in (0, -1))
    cuts = lows[1:][lows[1:] > highs[:-1]]
    ranges: list[list[Frame]] = [[] for _ in range(len(cuts) + 1)]
    for frame in frames:
        ranges[cuts.searchsorted(frame.resource[0], "right")].append(frame)
    return [merge(own) if own[1:] else own[0] for own in ranges if own]


def join(frames: Iterable[Frame], names_in_order: bool = True) -> Frame:
    """One or more frames end to end, not yet sorted. A column that some lack is blank there."""
    given = list(frames)
    filled = [frame for frame in given if len(frame)]
    if not filled or (len(filled) == 1 and names_in_order):
        return (filled or given)[0]
    resources, resource_codes = unite([frame.resources for frame in filled], names_in_order)
    metrics, metric_codes = unite([frame.metrics for frame in filled], names_in_order)
    models = {name: column for frame in filled for name, column in frame.columns.items()}
    columns = {
        name: _joined([f[name] if name in f.columns else _blank(len(f), model) for f in filled])
        for name, model in models.items()
    }
    resource = _joined_codes([frame.resource for frame in filled], resource_codes)
    metric = _joined_codes([frame.metric for frame in filled], metric_codes)
    time = _joined([frame.time for frame in filled])
    return Frame(resources, metrics, resource, metric, time, columns)


def _are_abreast(frames: Sequence[Frame]) -> bool:
    """Whether each frame is a matrix of numbers, with a row for each of the same series."""
    first = frames[0]
    if len(first) < tuning.MATRIX_ROWS or not first.series.width or not first.is_grouped:
        return False
    return all(
        len(frame) % len(first.starts) == 0
        and frame.columns.keys() == first.columns.keys()
        and all(isinstance(column, np.ndarray) for column in frame.columns.values())
        and frame.resources.equals(first.resources)
        and frame.metrics.equals(first.metrics)
        and frame.series.width
        and np.array_equal(frame.series.resource, first.series.resource)
        and np.array_equal(frame.series.metric, first.series.metric)
        for frame in frames
    )


def _side_by_side(frames: Sequence[Frame]) -> Frame:
    first = frames[0]
    count = len(first.starts)

    def wide(parts: Iterable[Array]) -> Array:
        return np.concatenate([part.reshape(count, -1) for part in parts], axis=1).ravel()

    series = first.series.resized(np.full(count, sum(frame.series.width for frame in frames)))
    columns = {name: wide(frame[name] for frame in frames) for name in first.columns}
    return first.with_rows(series, wide(frame.time for frame in frames), columns)


def _blank(count: int, model: Array) -> Array:
    return np.full(count, np.nan if model.dtype.kind == "f" else 0, model.dtype)


def _joined(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)


def _joined_codes(parts: Sequence[Ints], recodings: Sequence[Ints | None]) -> Ints:
    recoded: dict[tuple[int, int], Ints] = {}
    for part, codes in zip(parts, recodings, strict=True):
        if (id(part), id(codes)) not in recoded:
            recoded[id(part), id(codes)] = part if codes is None else codes.take(part)
    joined: Ints = _joined([recoded[id(p), id(c)] for p, c in zip(parts, recodings, strict=True)])
    return joined
