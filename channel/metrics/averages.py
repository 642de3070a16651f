"""Moving averages, for thresholds."""

import numpy as np

from channel.arrays import Floats
from channel.metrics import runs
from channel.metrics.frame import Frame

# Values are scaled down so that no sum overflows. A power of two leaves the digits as they are.
_SCALE = 2.0**-32


def moving_means(samples: Frame, window: int) -> Floats:
    """The mean of each sample's series over (t - window, t].

    A window is summed from blocks of 1, 2, 4… samples, counted back from its end. A running total
    would be quicker, but its rounding would depend on samples outside the window.
    """
    series = np.repeat(np.arange(len(samples.starts)), samples.lengths)
    keys, opens = runs.pack((series, samples.time), (series, samples.time - window))
    end = np.arange(len(samples))
    count = end + 1 - np.searchsorted(keys, opens, side="right")
    total, blocks = np.zeros(len(samples)), samples["value"] * _SCALE
    for bit in range(int(count.max(initial=0)).bit_length()):
        size = 1 << bit
        used = count & size
        total += np.where(used > 0, blocks.take(end), 0)
        end -= used
        blocks[size:] = blocks[size:] + blocks[:-size]
    means: Floats = total / (count * _SCALE)
    return means
