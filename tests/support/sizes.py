"""Make small data go through the batching, slicing and compaction that large data does."""

from channel import tuning

SIZES = [name for name in vars(tuning) if name.endswith("_ROWS")]


def shrink_sizes(rng, monkeypatch):
    sizes = {name: rng.randint(5, 200) for name in SIZES}
    sizes["MERGE_FILES"] = rng.randint(2, 6)
    print(sizes)
    for name, size in sizes.items():
        monkeypatch.setattr(tuning, name, size)
