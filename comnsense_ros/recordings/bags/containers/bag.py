"""A bag's files, told by their content and not by their names or metadata."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from comnsense_ros.core.children import scratch_folder
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.bags.containers import mcap_file, sqlite_file
from comnsense_ros.recordings.bags.containers.records import (
    ROS1_MAGIC,
    ZSTD_MAGIC,
    Complain,
    Record,
)


def _read_ros1(path: Path, complain: Complain) -> Iterator[Record]:
    from comnsense_ros.recordings.bags.containers.ros1_file import read_ros1  # it is slow to load

    return read_ros1(path, complain)


_READERS = {
    mcap_file.MAGIC: mcap_file.read_mcap,
    ROS1_MAGIC: _read_ros1,
    sqlite_file.MAGIC: sqlite_file.read_sqlite,
}
_OUR_RESULT = re.compile(r"\.?(survey|graph)(\.[\d_-]+)?\.(db|mcap)(\.partial)?")
_PART_NUMBER = re.compile(r"_(\d+)(?=(\.[a-z]\w*)+$)")
_OLD_ROS1_MAGICS = (b"#ROSRECORD V1", b"#ROSLOG V1", b"#ROSBAG V1")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def is_bag_file(path: Path) -> bool:
    return path.is_file() and _start_of(path).startswith((*_READERS, ZSTD_MAGIC, *_OLD_ROS1_MAGICS))


def bag_files(path: Path) -> list[Path]:
    """List the parts of the bag at `path` by their numbers, and none if it is no bag."""
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        return [path] if is_bag_file(path) else []
    files = {file for file in path.iterdir() if is_bag_file(file)}
    # Our own results and their backups, where a bag's folder was also the output.
    others = {file for file in files if not _OUR_RESULT.fullmatch(file.name)}
    files = others or {file for file in files if file.suffix != ".db"}
    # `ros2 bag play` leaves a decompressed copy beside each compressed part.
    files -= {file.with_suffix("") for file in files if file.suffix in (".zstd", ".zst")}
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def lost_parts(folder: Path, files: list[Path]) -> list[str]:
    """Find parts of a split bag that are empty, or absent from the run of numbers."""
    empty = [f for f in folder.iterdir() if f.suffix == files[0].suffix and not f.stat().st_size]
    found = [_PART_NUMBER.search(file.name) for file in (*files, *empty)]
    numbers = sorted(int(match[1]) for match in found if match)
    skipped = [a + 1 for a, b in pairwise(numbers) if b > a + 1] if 0 in numbers else []
    return [f"{file.name} is empty" for file in empty] + [f"part {n} is missing" for n in skipped]


def first_part(file: Path) -> Path | None:
    """Find the first file of the split bag that `file` is a later part of."""
    first = file.with_name(_PART_NUMBER.sub("_0", file.name))
    return first if first != file and is_bag_file(first) else None


def read_file(path: Path, complain: Complain) -> Iterator[Record]:
    """Yield every message that can be saved. A fault before the first is a RecordingError."""
    any_read = False
    try:
        records = _records(path, complain)
        for record in records:
            any_read = True
            yield record
            break
        yield from records
    except OSError as error:
        raise RecordingError(f"cannot be read ({error.strerror})") from error
    except RecordingError as error:
        if not any_read:
            raise
        complain(str(error))


def _records(path: Path, complain: Complain) -> Iterator[Record]:
    start = _start_of(path)
    if start.startswith(_OLD_ROS1_MAGICS):
        raise RecordingError(
            "is a ROS bag in the format from before 2010; convert it with `rosbag fix OLD NEW`"
        )
    if start.startswith(ZSTD_MAGIC):
        return _compressed_records(path, complain)
    return _plain_records(path, complain)


def _plain_records(path: Path, complain: Complain) -> Iterator[Record]:
    start = _start_of(path)
    for magic, reader in _READERS.items():
        if start.startswith(magic):
            return reader(path, complain)
    raise RecordingError("holds no MCAP, SQLite or ROS 1 bag")


def _compressed_records(path: Path, complain: Complain) -> Iterator[Record]:
    import zstandard

    with scratch_folder() as scratch:
        plain = scratch / "bag"
        with path.open("rb") as source, plain.open("wb") as target:
            reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
            with suppress(zstandard.ZstdError):  # The container's reader reports the loss.
                shutil.copyfileobj(reader, target)
        yield from _plain_records(plain, complain)
