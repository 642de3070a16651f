"""A stored file gives the rows that were written, or says that it is damaged."""

import numpy as np
import pyarrow as pa
import pytest

from channel import tuning
from channel.errors import ChannelError
from channel.metrics.frame import Frame
from channel.spool.parcels import WHOLE
from channel.store import parquet, recent
from channel.store.tables import READINGS
from channel.store.tiles import Tile

POLLS = 100


def regular(resources, start=0):
    """Every resource has the same instants, as in regular polls."""
    names = pa.array([f"r{number:04}" for number in resources])
    resource = np.arange(len(names), dtype=np.int32).repeat(POLLS)
    time = np.tile(np.arange(start, start + POLLS), len(names))
    columns = {"value": np.ones(len(time)), "file": time + 1}
    return Frame(names, pa.array(["m"]), resource, np.zeros_like(resource), time, columns)


def stored(path):
    recent.forget()
    return Tile(READINGS[0], str(path), 0, 0, 0, WHOLE)


def rows(frame):
    names = frame.resources.take(frame.resource).to_pylist()
    return names, frame.time.tolist(), frame["value"].tolist(), frame["file"].tolist()


@pytest.mark.parametrize("packed", [False, True])
def test_files_that_are_nearly_alike_keep_their_own_rows(tmp_path, monkeypatch, packed):
    monkeypatch.setattr(tuning, "ROW_GROUP_ROWS", 128 * POLLS)
    frames = [regular(range(256)), regular(range(256), 1), regular(range(1, 257))]
    frames.append(regular(range(256)))
    frames[-1].time[-1] += 1
    frames[-1]["value"][POLLS] = 2
    for number, frame in enumerate(frames):
        parquet.write(tmp_path / str(number), READINGS[0], frame, packed=packed)
        assert rows(stored(tmp_path / str(number)).whole()) == rows(frame)


def test_row_groups_with_the_same_times_are_decoded_once(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "ROW_GROUP_ROWS", 128 * POLLS)
    parquet.write(tmp_path / "tile", READINGS[0], regular(range(256)))
    one, other = stored(tmp_path / "tile").frames([0, 1], None)
    assert np.shares_memory(one.time, other.time)
    assert not one.time.flags.writeable


def test_no_flipped_bit_in_the_footer_changes_the_rows_unnoticed(tmp_path):
    path, frame = tmp_path / "tile", regular(range(100))
    parquet.write(path, READINGS[0], frame)
    whole, groups = path.read_bytes(), stored(path).footer.groups
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    assert rows(stored(path).whole()) == rows(frame)

    noticed = 0
    for at in range(footer, len(whole)):
        with path.open("r+b") as file:
            file.write(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            found = stored(path).footer.groups, rows(stored(path).whole())
        except ChannelError as error:
            noticed += f"{path} is damaged" in str(error)
        else:
            assert found == (groups, rows(frame))
    assert noticed >= len(whole) - footer - len("seal")


def test_a_damaged_page_is_noticed_though_a_sound_one_is_in_memory(tmp_path):
    path = tmp_path / "tile"
    parquet.write(path, READINGS[0], regular(range(100)))
    stored(path).whole()
    whole = bytearray(path.read_bytes())
    whole[200] ^= 1
    path.write_bytes(whole)
    with pytest.raises(ChannelError, match="is damaged"):
        stored(path).whole()


def write_unsealed(path, frame):
    parquet.write(path, READINGS[0], frame)
    seal = path.read_bytes().partition(b'"seal": ')[2][:20]
    path.write_bytes(path.read_bytes().replace(b'"seal": ' + seal, b" " * 28))


def test_a_file_with_no_seal_is_read(tmp_path):
    path, frame = tmp_path / "tile", regular(range(3))
    write_unsealed(path, frame)
    assert rows(stored(path).whole()) == rows(frame)


def test_a_damaged_footer_with_no_seal_gives_an_error_and_no_crash(tmp_path):
    path = tmp_path / "tile"
    write_unsealed(path, regular(range(100)))
    whole = path.read_bytes()
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")

    errors = []
    for at in range(footer, whole.index(b'{"format"')):
        for bit in (1, 2, 4):
            with path.open("r+b") as file:
                file.write(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            try:
                stored(path).frames([0], None)
            except ChannelError as error:
                errors.append(str(error))
    assert errors
    assert all(f"{path} is damaged" in error for error in errors)
