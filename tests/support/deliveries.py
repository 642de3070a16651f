"""Cut readings into files untidily: out of order, with repeats, corrections and clashes."""

from support.network import COUNTERS


def deliveries(rng, cells):
    """The cells cut into files, with repeats and corrections, in the order of delivery."""
    cut = rng.choice(["time", "time", "series", "anyhow"])
    if cut == "series":
        cells = sorted(cells, key=lambda cell: cell[1:3])
    elif cut == "anyhow":
        cells = rng.sample(cells, len(cells))
    ends = sorted(rng.sample(range(1, len(cells)), min(rng.randint(1, 9), len(cells) - 1)))
    parts = [cells[a:b] for a, b in zip([0, *ends], [*ends, len(cells)], strict=True)]
    if rng.random() < 0.6:
        rng.shuffle(parts)
    for _ in range(rng.randint(0, 4)):
        if rng.random() < 0.3:
            again = rng.choice(parts)
        else:
            picked = rng.sample(cells, rng.randint(1, min(20, len(cells))))
            again = [corrected(rng, cell) if rng.random() < 0.6 else cell for cell in picked]
        parts.insert(rng.randint(len(parts) // 2, len(parts)), again)
    parts = [rng.sample(part, len(part)) if rng.random() < 0.3 else part for part in parts]
    parts = [with_clash(rng, part) if rng.random() < 0.15 else part for part in parts]
    return [part for part in parts if any(cell.value is not None for cell in part)]


def corrected(rng, cell):
    """Another value for the same series and instant, sometimes differing in the last digit only."""
    old = cell.value or 0
    choices = {old + 1, old - 1, 0, 95, old // 2} - {cell.value}
    if cell.metric in COUNTERS:
        choices = {value for value in choices if value >= 0}
    return cell._replace(value=rng.choice(sorted(value for value in choices if value < 2**64)))


def with_clash(rng, cells):
    """The cells with a second value for one reading, if that leaves the file far from refused."""
    present = [cell for cell in cells if cell.value is not None]
    if len(present) < 10:
        return cells
    at = rng.randint(0, len(cells))
    return [*cells[:at], corrected(rng, rng.choice(present)), *cells[at:]]
