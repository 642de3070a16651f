"""Random readings are written and read back, and damaged files raise nothing unplanned."""

import json
import random
import re

import pytest
from line_reading import T, load

from channel.errors import RefusedFileError
from channel.formats.linewise import FORMATS, readers, recognise

PATTERN = r"^(?P<timestamp>\d+) <(?P<resource>[^>]+)> <(?P<metric>[^>]+)> (?P<value>\S+)$"
AWKWARD = ' ,="\\{}[]#:é語ab1'


def name(rng, letters=AWKWARD):
    return f"n{''.join(rng.choices(letters, k=rng.randrange(5)))}z"


def number(rng):
    return rng.choice([rng.randrange(2**64), rng.randrange(-99, 99), rng.gauss(0, 1) * 1e-7, 0.5])


def tags(rng, letters=AWKWARD):
    found = {name(rng, letters): name(rng, letters) for _ in range(rng.randrange(4))}
    return found, ",".join(f"{key}={found[key]}" for key in sorted(found)) or "file"


def write_jsonl(rng, time):
    row = (time, name(rng), name(rng), number(rng))
    items = rng.sample(list(zip(("time", "resource", "metric", "value"), row, strict=True)), 4)
    marks = rng.choice([(",", ":"), (", ", ": "), (" ,\t", " :  ")])
    return json.dumps(dict(items), separators=marks, ensure_ascii=rng.random() < 0.5), [row]


def write_influx(rng, time):
    def escaped(text):
        return re.sub(r"[ ,=\\]", r"\\\g<0>", text)

    measurement, (labels, resource) = name(rng), tags(rng)
    fields = {name(rng, AWKWARD.replace('"', "")): number(rng) for _ in range(rng.randint(1, 4))}
    parts = [f"{escaped(k)}={v}{'i' * isinstance(v, int)}" for k, v in fields.items()]
    string = json.dumps("".join(rng.choices(AWKWARD, k=3)), ensure_ascii=False)
    parts.insert(rng.randint(0, len(parts)), f"s={string}")
    key = escaped(measurement) + "".join(f",{escaped(k)}={escaped(v)}" for k, v in labels.items())
    rows = [(time, resource, f"{measurement}.{field}", value) for field, value in fields.items()]
    return f"{key} {','.join(parts)} {time * 1000 ** rng.randrange(4)}", rows


def write_prometheus(rng, time):
    def quoted(text):
        return json.dumps(text, ensure_ascii=False)

    (labels, resource), value = tags(rng), number(rng)
    items = [f"{quoted(k)}={quoted(v)}" for k, v in labels.items()]
    if rng.random() < 0.5:
        metric = name(rng)
        key = f"{{{','.join([quoted(metric), *items])}}}"
    else:
        metric = name(rng, "ab_:")
        key = metric + (f"{{{', '.join(items)}}}" if items else "")
    exemplar = rng.choice(["", f" # {{id={quoted(name(rng))}}} 1"])
    return f"{key} {value} {time}000{exemplar}", [(time, resource, metric, value)]


def write_graphite(rng, time):
    letters = 'ab1-_é"\\'
    (labels, resource), value = tags(rng, letters), number(rng)
    folder, leaf = name(rng, letters + "."), name(rng, letters)
    key = f"{folder}.{leaf}" + "".join(f";{k}={v}" for k, v in labels.items())
    series = (resource, f"{folder}.{leaf}") if labels else (folder, leaf)
    return f"{key} {value} {time}", [(time, *series, value)]


def write_pattern(rng, time):
    row = (time, name(rng), name(rng), number(rng))
    return "{} <{}> <{}> {}".format(*row), [row]


def written(format, rng, count):
    pairs = [globals()[f"write_{format}"](rng, T + at) for at in range(count)]
    text = "".join(line + rng.choice(["\n", "\r\n", "\n\n"]) for line, _ in pairs)
    return text.encode(), [row for _, rows in pairs for row in rows]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("format", FORMATS)
def test_readings_come_back(format, seed):
    rng = random.Random(seed)
    data, rows = written(format, rng, 200)
    result = load(format, data, rng.choice([700, 1 << 20]), pattern=PATTERN)
    assert (result.rejects, result.rows) == ([], rows)
    assert recognise(data, "data") == (None if format == "pattern" else format)


def fuzz(format, seed):
    """Damage some lines. The others load, and what is set aside has its own text."""
    rng = random.Random(seed)
    lines = written(format, rng, rng.choice([1, 2, 12]))[0].decode().splitlines()
    damaged = {rng.randrange(len(lines)) for _ in range(rng.randint(1, 4))}
    for at in damaged:
        for _ in range(rng.randint(1, 3)):
            start, line = rng.randint(0, len(lines[at])), lines[at]
            noise = "".join(rng.choices(AWKWARD + "\0\t;.-eiu", k=rng.randrange(4)))
            head = line[:start] if rng.random() < 0.9 else ""
            lines[at] = head + noise + line[start + rng.choice([0, 1, 3, 999]) :]
    data = "\n".join(lines).encode()
    recognise(data, "data")
    try:
        result = load(format, data, rng.choice([90, 1 << 20]), pattern=PATTERN)
    except RefusedFileError:
        assert format in ("jsonl", "pattern")  # whose columns the damage may make doubtful
        return
    assert all(text == lines[line - 1].strip() and why for line, text, why in result.rejects)
    if format not in ("jsonl", "pattern"):
        intact = {at + 1 for at, line in enumerate(lines) if line and at not in damaged}
        assert intact <= set(result.lines)


@pytest.mark.parametrize("format", FORMATS)
def test_a_block_is_cut_into_stretches(format, monkeypatch):
    monkeypatch.setattr(readers, "STRETCH_BYTES", 50)
    data, rows = written(format, random.Random(0), 40)
    assert load(format, data, pattern=PATTERN).rows == rows


@pytest.mark.parametrize("format", FORMATS)
def test_damage_is_contained(format):
    for seed in range(100):
        fuzz(format, seed)
