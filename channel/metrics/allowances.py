"""Time in violation, added up over a day, week or month against an allowance.

A series' state is its last sample (its time, and `last`, its badness) and its period's account so
far: the time `spent`, when the allowance ran out (`started`), the `samples` beyond the limit and
the `worst` badness. Badness is -inf where there is none.
"""

import numpy as np

from channel.arrays import Flags, Floats, Ints
from channel.metrics import runs
from channel.metrics.calendar import Calendar, period_numbers, period_starts
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.units import NEVER, SECOND


def overspent(
    samples: Frame, bad: Flags, carried: Frame, allowance: int, per: str, calendar: Calendar
) -> tuple[Frame, Frame]:
    """Periods over the allowance, timed by the sample that ends them. And the state."""
    badness: Floats = np.where(bad, samples["badness"], -np.inf)
    count = len(samples)
    fresh = {"last": badness, "worst": badness, "samples": bad.astype(np.int64)}
    fresh |= {"spent": np.zeros(count, np.int64), "started": np.full(count, NEVER)}
    rows = merge([carried, samples.only().plus(**fresh)])
    following = np.append(rows.time[1:], 0)
    following[rows.lasts] = rows.time[rows.lasts]

    # A piece for each period that each bad sample's time, or a carried account, falls in.
    chosen = np.flatnonzero(rows["worst"] > -np.inf)
    start = rows.time[chosen]
    end = np.where(rows["last"][chosen] > -np.inf, following[chosen], start)
    first = period_numbers(calendar.date(start), per)
    counts = period_numbers(calendar.date(np.maximum(end - 1, start)), per) - first + 1
    row, number = np.repeat(chosen, counts), runs.rows_of(first, counts)
    own = number == np.repeat(first, counts)
    closes = calendar.instant(period_starts(number + 1, per))
    low = np.maximum(rows.time[row], calendar.instant(period_starts(number, per)))
    high = np.minimum(np.repeat(end, counts), closes)

    series = np.searchsorted(rows.starts, row, side="right")
    starts = runs.starts_of(series, number)
    spent = _running_totals(high - low + rows["spent"][row] * own, starts)
    ran_out = np.where(spent > allowance, np.maximum(low, high - (spent - allowance)), NEVER)
    accounts = {
        "spent": spent[runs.ends_of(starts, len(row)) - 1],
        "started": np.minimum.reduceat(
            np.minimum(ran_out, np.where(own, rows["started"][row], NEVER)), starts
        ),
        "samples": np.add.reduceat(rows["samples"][row] * own, starts),
        "worst": np.maximum.reduceat(np.where(own, rows["worst"][row], rows["last"][row]), starts),
    }
    series, closes = series[starts] - 1, closes[starts]
    among, sought = runs.pack(
        (np.repeat(np.arange(len(rows.starts)), rows.lengths), rows.time), (series, closes)
    )
    closer = np.searchsorted(among, sought)
    is_open = closer > rows.lasts[series]
    ended = np.where(is_open, NEVER, runs.pick(rows.time, closer, 0))
    periods = rows.at(row[starts], ended, **accounts)

    lasts = rows.lasts[series[is_open]]
    state = periods.where(is_open).timed(rows.time[lasts]).plus(last=rows["last"][lasts])
    over = periods.where(periods["spent"] > allowance)
    return over.plus(seconds=over["spent"] / SECOND), state


def _running_totals(values: Ints, starts: Ints) -> Ints:
    totals = runs.offsets_of(values)
    return totals[1:] - np.repeat(totals[starts], runs.lengths_of(starts, len(values)))
