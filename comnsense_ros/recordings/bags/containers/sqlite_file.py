"""The SQLite storage of ROS 2 bags, of any schema version."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from comnsense_ros.core.children import scratch_folder
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.bags.containers.records import CUT_SHORT, Complain, Record, Topic
from comnsense_ros.recordings.bags.containers.sqlite_leaves import salvage_rows

MAGIC = b"SQLite format 3\0"


def read_sqlite(path: Path, complain: Complain) -> Iterator[Record]:
    with ExitStack() as stack:
        logs = [path.with_name(path.name + ending) for ending in ("-wal", "-journal")]
        logs = [log for log in logs if log.exists() and log.stat().st_size]
        if logs:
            # SQLite recovers a database by writing to it, so it gets a copy.
            scratch = stack.enter_context(scratch_folder())
            for file in (path, *logs):
                shutil.copyfile(file, scratch / file.name)
            address = (scratch / path.name).as_uri()
            complain("was not closed")
        else:
            address = f"{path.resolve().as_uri()}?immutable=1"
        connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        yield from _rows(stack.enter_context(closing(connection)), path, complain)


def _rows(database: sqlite3.Connection, path: Path, complain: Complain) -> Iterator[Record]:
    try:
        # Without this, SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if tables >= {"Node", "Link", "Admin"}:
            raise RecordingError(
                "is an RTAB-Map database; export its cloud as PLY, as `rtabmap-export` does"
            )
        rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
        topics = {key: Topic(*map(str, described)) for key, *described in rows}
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise RecordingError(f"is an SQLite file but no readable ROS 2 bag ({error})") from error
    last = 0
    try:
        query = "SELECT rowid, topic_id, timestamp, data FROM messages"
        for row, key, time, data in database.execute(query):
            last = row
            if key in topics and isinstance(data, bytes) and isinstance(time, int):
                yield topics[key], time, data
    except sqlite3.DatabaseError:
        complain(CUT_SHORT)
        for key, time, data in salvage_rows(path, after=last):
            if key in topics:
                yield topics[key], time, data
