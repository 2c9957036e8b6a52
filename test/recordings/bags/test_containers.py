import shutil
import sqlite3
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType
from support import box_room
from support.bags import rows_of, write_mcap, write_ros1, write_sqlite
from support.box_room import FRAMES, read, worst_miss
from support.forms import FORMS

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings import open_recording

WRITERS = {
    "mcap": lambda folder, rows: write_mcap(folder / "a.mcap", rows, chunk_size=9000),
    "one_chunk": lambda f, rows: write_mcap(f / "a.mcap", rows, compression=CompressionType.NONE),
    "sqlite": lambda folder, rows: next(write_sqlite(folder / "a", rows).glob("*.db3")),
    "ros1": lambda folder, rows: write_ros1(folder / "a.bag", rows),
}


@pytest.fixture(scope="module")
def rows():
    return rows_of(box_room.walk())


@pytest.fixture(scope="module")
def whole(rows, tmp_path_factory):
    return {name: write(tmp_path_factory.mktemp(name), rows) for name, write in WRITERS.items()}


@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["cut", "zeros"])
@pytest.mark.parametrize("name", WRITERS)
def test_a_bag_cut_short_is_read_as_far_as_it_goes(name, tail, whole, tmp_path):
    data = whole[name].read_bytes()
    (tmp_path / "cut").write_bytes(data[: len(data) * 6 // 10] + tail)
    frames, notes = read(tmp_path / "cut")
    assert 0.4 * FRAMES < len(frames) < 0.85 * FRAMES
    assert worst_miss(frames) < 0.01
    assert "is cut short" in notes


def test_a_long_sqlite_bag_cut_before_its_inner_pages(tmp_path):
    """SQLite puts a table's second level of index pages after the first few hundred leaves."""
    rows = rows_of(box_room.walk())
    filler = [(time, "/filler", message) for time, _, message in rows[-300:]] * 30
    file = next(
        write_sqlite(
            tmp_path / "a", rows + [r for r in filler if r[2].__msgtype__.endswith("Image")]
        ).glob("*.db3")
    )
    file.write_bytes(file.read_bytes()[:400_000])
    frames, notes = read(file, topics="/camera/depth/image_raw")
    assert len(frames) == FRAMES
    assert "is cut short" in notes


def test_messages_still_in_the_write_ahead_log_are_read(whole, tmp_path):
    live = shutil.copy(whole["sqlite"], tmp_path / "live.db3")
    database = sqlite3.connect(live)
    kept = database.execute("SELECT * FROM messages").fetchall()
    database.execute("DELETE FROM messages")
    database.commit()
    database.execute("PRAGMA journal_mode = WAL")
    database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", kept)
    database.commit()
    (crashed := tmp_path / "crashed").mkdir()
    for name in ("live.db3", "live.db3-wal"):
        shutil.copy(tmp_path / name, crashed)
    database.close()
    assert len(read(crashed)[0]) == FRAMES
    assert sorted(file.name for file in crashed.iterdir()) == ["live.db3", "live.db3-wal"]


def test_a_damaged_chunk_costs_only_itself(whole, tmp_path):
    data = bytearray(whole["mcap"].read_bytes())
    frame = data.index(b"\x28\xb5\x2f\xfd", len(data) // 2)
    data[frame + 100 : frame + 120] = bytes(20)
    (tmp_path / "a").write_bytes(data)
    frames, notes = read(tmp_path / "a")
    assert FRAMES - 8 <= len(frames) < FRAMES
    assert "damaged chunk" in notes


@given(name=st.sampled_from(list(WRITERS)), place=st.floats(0, 1), noise=st.binary(max_size=12))
def test_any_damage_gives_frames_or_a_message(whole, name, place, noise):
    data = bytearray(whole[name].read_bytes()[:45_000])
    at = int(place**3 * len(data))
    data[at : at + len(noise)] = noise
    (file := whole[name].parent.parent / "damaged").write_bytes(data)
    try:
        assert len(read(file)[0]) <= FRAMES
    except RecordingError as error:
        assert str(error)


def test_a_later_part_borrows_the_first_ones_statics(tmp_path):
    folder = FORMS["split_in_twelve_with_statics_in_the_first"](box_room.walk(), tmp_path)
    frames, _ = read(folder / "walk_10.mcap")
    assert len(frames) in (3, 4, 5)
    assert worst_miss(frames) < 0.01


def test_an_empty_or_missing_part_is_reported(tmp_path):
    folder = FORMS["split_in_twelve_with_statics_in_the_first"](box_room.walk(), tmp_path)
    (folder / "walk_11.mcap").write_bytes(b"")
    (folder / "walk_5.mcap").unlink()
    frames, notes = read(folder)
    assert len(frames) > 0.75 * FRAMES
    assert "walk_11.mcap is empty" in notes
    assert "part 5 is missing" in notes


def test_two_recordings_in_one_folder_are_not_spliced(rows, tmp_path):
    write_ros1(tmp_path / "monday.bag", rows)
    write_ros1(tmp_path / "tuesday.bag", [(time + 86_400, *rest) for time, *rest in rows])
    with pytest.raises(RecordingError, match=r"several bags \(monday.bag, tuesday.bag\)"):
        read(tmp_path)


def test_a_chunk_that_claims_too_much_is_refused(tmp_path):
    chunk = struct.pack("<QQQII4sQ", 0, 0, 2**40, 0, 4, b"zstd", 0)
    (tmp_path / "a").write_bytes(b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, len(chunk)) + chunk)
    with pytest.raises(RecordingError, match="the limit is 536,870,912"):
        read(tmp_path / "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"%PDF-1.4 not a bag", "is not a ROS bag"),
        (b"\x89MCAP0\r\n", "holds no messages"),
        (b"SQLite format 3\0" + bytes(200), "no readable ROS 2 bag"),
        (None, "No such file"),
    ],
)
def test_foreign_files_are_named(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "a.mcap").write_bytes(content)
    with pytest.raises(RecordingError, match=f"a.mcap: .*{cause}"):
        open_recording(tmp_path / "a.mcap", RecordingSettings())
