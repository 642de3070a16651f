"""Write workloads of other shapes than the tidy day. Usage: shaped.py SHAPE FOLDER SCALE."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from workload import METRICS, START, write

ISO = "%Y-%m-%dT%H:%M:%SZ"
GROUPS = 200


def plain(folder, scale, hours=24, resources=20_000, messy=False):
    write(folder, max(int(resources * scale), 1), hours, messy, seed=1)
    return sorted((folder / "polls").iterdir())


def messy(folder, scale):
    plain(folder, scale, messy=True)


def million(folder, scale):
    """A million series, for two hours."""
    plain(folder, scale, hours=2, resources=200_000)


def seconds(folder, scale):
    """100 series polled every second for a day, in a file each minute."""
    for number, rows in enumerate(_dense(folder, int(86_400 * scale), 1).iter_slices(6_000)):
        rows.write_csv(folder / f"polls/poll-{number:05d}.csv", datetime_format=ISO)


def year(folder, scale):
    """100 series' five-minute polls for a year, in one file."""
    rows = _dense(folder, int(105_120 * scale), 300)
    rows = rows.with_columns(pl.col("timestamp") - pl.duration(days=365))
    rows.write_csv(folder / "polls/year.csv", datetime_format=ISO)


def churn(folder, scale):
    """Each resource is there for six hours, so a quarter of them are in any poll."""
    for poll, path in enumerate(plain(folder, scale, resources=40_000)):
        born = pl.col("resource").hash(1) % 288
        _text(path).filter((born + poll) % 288 < 72).write_csv(path)


def late(folder, scale):
    """Two days. 1% of the first day's readings come with the same poll of the second."""
    paths = plain(folder, scale, hours=48, resources=10_000)
    for poll, (path, next_day) in enumerate(zip(paths[:288], paths[288:], strict=True)):
        rows = _text(path)
        held = np.random.default_rng(poll).random(len(rows)) < 0.01
        rows.filter(~held).write_csv(path)
        pl.concat([_text(next_day), rows.filter(held)]).write_csv(next_day)
    for path in paths:
        path.touch()  # files load in the order of their modification times


def groups(folder, scale):
    """200 more groups, in which each resource is five times over."""
    plain(folder, scale)
    path, rng = folder / "conf/inventory.csv", np.random.default_rng(1)
    inventory, properties = pl.read_csv(path), [f"p{number}" for number in range(5)]
    values = {name: rng.integers(0, GROUPS // 5, len(inventory)) for name in properties}
    inventory.with_columns(**values).write_csv(path)
    with (folder / "conf/channel.toml").open("a") as conf:
        conf.writelines(f'\n[[group]]\nby = "{name}"\n' for name in properties)


def _text(path):
    return pl.read_csv(path, infer_schema=False)


def _dense(folder, polls, step):
    write(folder, 20, 0, messy=False, seed=1)
    names = pl.read_csv(folder / "conf/inventory.csv")["resource"]
    rng, shape = np.random.default_rng(1), (polls, len(names))
    octets = [np.cumsum(rng.integers(10**6, 10**9, shape), axis=0) for _ in range(2)]
    gauges = (
        rng.normal(50, 15, shape).clip(0, 100).round(2),
        rng.lognormal(2.5, 0.5, shape).round(3),
    )
    values = pl.Series(np.stack([*octets, *gauges, rng.poisson(0.1, shape)], axis=2).ravel())
    keys = pl.DataFrame({"resource": names}).join(pl.DataFrame({"metric": METRICS}), how="cross")
    times = pl.DataFrame({"timestamp": START + (np.arange(polls) * step).astype("timedelta64[s]")})
    rows = times.join(keys, how="cross", maintain_order="left_right")
    return rows.with_columns(value=values.cast(pl.String).str.strip_suffix(".0"))


SHAPES = {
    shape.__name__: shape for shape in (plain, messy, million, seconds, year, churn, late, groups)
}

if __name__ == "__main__":
    SHAPES[sys.argv[1]](Path(sys.argv[2]), float(sys.argv[3]))
