"""survey.db: the reports as they were sent, the anchor, and who was withdrawn."""

from __future__ import annotations

import json
import sqlite3
import uuid
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import Building, Grammar, ReferenceLine, Rule
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.core.storage.database import Database
from comnsense_ros.core.wire.migration import migrate_reports
from comnsense_ros.server.store.anchor import Anchor, Origin

FILE_NAME = "survey.db"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS recordings (
    recording TEXT PRIMARY KEY, device TEXT NOT NULL, settings_digest TEXT NOT NULL,
    withdrawn INTEGER NOT NULL DEFAULT 0, stats TEXT);
CREATE TABLE IF NOT EXISTS reports (
    arrival INTEGER PRIMARY KEY AUTOINCREMENT, recording TEXT NOT NULL, scan INTEGER NOT NULL,
    data BLOB NOT NULL, UNIQUE (recording, scan));
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
"""
_DEVICE, _RECORDING = 1, 2  # what was withdrawn


@dataclass(frozen=True)
class Contributor:
    name: str
    recording: str
    scans: int
    withdrawn: bool


class Store:
    def __init__(self, path: Path | None, migrate: bool = True, copy: bool = False) -> None:
        """Without `migrate`, an older file stays as it is, and its reports cannot be decoded.

        With `copy`, it works on a copy in memory.
        """
        migration = partial(migrate_reports, table="reports") if migrate else None
        self._database = Database(path, b"CnSs", _SCHEMA, migration, copy)

    def close(self) -> None:
        self._database.close()

    def copy_to(self, path: Path) -> None:
        self._database.copy_to(path)

    def continue_in(self, path: Path | None) -> None:
        self._database.continue_in(path)

    def _rows(self, query: str, *values: str | int) -> list[Any]:
        with self._database.transaction() as connection:
            return connection.execute(query, values).fetchall()

    def add(self, report: Report, data: bytes, anchor: Anchor | None = None) -> bool:
        """Commit a report, and `anchor` with it. False if that scan is already there.

        A report with another digest replaces all of its recording's earlier ones.
        """
        recording, digest = report.key.recording, report.settings_digest
        with self._database.transaction() as connection:
            if self._digest(connection, recording) != digest:
                connection.execute("DELETE FROM reports WHERE recording = ?", (recording,))
                connection.execute(
                    "INSERT OR REPLACE INTO recordings VALUES (?, ?, ?, 0, NULL)",
                    (recording, report.device, digest),
                )
            if anchor:
                _put(connection, "anchor", asdict(anchor))
            query = "INSERT OR IGNORE INTO reports (recording, scan, data) VALUES (?, ?, ?)"
            if is_new := connection.execute(query, (*report.key, data)).rowcount == 1:
                _revise(connection)
            return is_new

    @staticmethod
    def _digest(connection: sqlite3.Connection, recording: str) -> str | None:
        query = "SELECT settings_digest FROM recordings WHERE recording = ?"
        row = connection.execute(query, (recording,)).fetchone()
        return row[0] if row else None

    def digest(self, recording: str) -> str | None:
        """The digest of a recording's reports."""
        with self._database.transaction() as connection:
            return self._digest(connection, recording)

    def reports(self) -> tuple[bytes, ...]:
        """In the order of arrival."""
        return tuple(data for (data,) in self._rows("SELECT data FROM reports ORDER BY arrival"))

    def reports_by_key(self, recordings: Collection[str]) -> dict[tuple[str, int], bytes]:
        query = "SELECT recording, scan, data FROM reports WHERE recording = ?"
        return {row[:2]: row[2] for one in recordings for row in self._rows(query, one)}

    def reports_of(self, recording: str) -> list[bytes]:
        query = "SELECT data FROM reports WHERE recording = ? ORDER BY arrival"
        return [data for (data,) in self._rows(query, recording)]

    def __len__(self) -> int:
        return int(self._rows("SELECT count(*) FROM reports")[0][0])

    def contributors(self) -> list[Contributor]:
        rows = self._rows(
            "SELECT device, recording, count(scan), withdrawn FROM recordings"
            " LEFT JOIN reports USING (recording) GROUP BY recording ORDER BY device, recording"
        )
        return [Contributor(name, id_, scans, bool(out)) for name, id_, scans, out in rows]

    def called(self, names: Collection[str]) -> list[Contributor]:
        """By the device's name or the recording's id."""
        return [one for one in self.contributors() if one.name in names or one.recording in names]

    def withdrawn(self) -> set[str]:
        return {id_ for (id_,) in self._rows("SELECT recording FROM recordings WHERE withdrawn")}

    def refuses(self, recording: str, device: str) -> bool:
        """A device that was withdrawn is refused whatever it records, until it is readmitted."""
        query = (
            "SELECT 1 FROM recordings WHERE recording = ? AND withdrawn UNION SELECT 1"
            " FROM recordings WHERE device = ? GROUP BY device HAVING min(withdrawn) = ?"
        )
        return bool(self._rows(query, recording, device, _DEVICE))

    def withdraw(self, recordings: Collection[str], anchor: Anchor, device: str = "") -> None:
        """Erase their reports, and take no more of them, nor of the `device`."""
        erasing = sorted({*self.erasing(), *recordings})
        with self._database.transaction() as connection:
            for recording in recordings:
                connection.execute("DELETE FROM reports WHERE recording = ?", (recording,))
                connection.execute(
                    "UPDATE recordings SET stats = NULL, withdrawn = CASE WHEN device = ? OR"
                    " withdrawn = ? THEN ? ELSE ? END WHERE recording = ?",
                    (device, _DEVICE, _DEVICE, _RECORDING, recording),
                )
            _put(connection, "anchor", asdict(anchor))
            _put(connection, "erasing", erasing)
            _forget_plan(connection)  # it has their poses
        self._database.erase_deleted()

    def erasing(self) -> list[str]:
        """The withdrawn recordings that the folder's other files may still hold."""
        return self.fact("erasing") or []

    def inherit_refusals(self, earlier: Store) -> None:
        """Whoever was withdrawn from the survey that this one replaces stays so."""
        rows = earlier._rows("SELECT * FROM recordings WHERE withdrawn")
        with self._database.transaction() as connection:
            connection.executemany("INSERT INTO recordings VALUES (?, ?, ?, ?, ?)", rows)
        withdrawn = self.withdrawn()
        self.add_marks({mark: id_ for mark, id_ in earlier.marks().items() if id_ in withdrawn})
        self.put_fact("erasing", earlier.erasing())

    def readmit(self, recording: str) -> None:
        self._rows("DELETE FROM recordings WHERE recording = ? AND withdrawn", recording)

    def revision(self) -> str:
        """A token that changes with all that the results depend on. 0.2.0 stored none."""
        return self.fact("revision") or ""

    def change_premises(self, **facts: object) -> None:
        """Store facts that the plan depends on, and drop the plan that was made without them."""
        with self._database.transaction() as connection:
            for name, value in facts.items():
                _put(connection, name, value)
            _forget_plan(connection)

    def put_stats(self, recording: str, stats: DeviceStats) -> None:
        query = "UPDATE recordings SET stats = ? WHERE recording = ? AND NOT withdrawn"
        self._rows(query, json.dumps(asdict(stats)), recording)

    def stats(self) -> dict[str, DeviceStats]:
        rows = self._rows(
            "SELECT recording, device, stats FROM recordings WHERE NOT withdrawn"
            " ORDER BY device, recording"
        )
        return {
            recording: DeviceStats(**json.loads(stats)) if stats else DeviceStats(name)
            for recording, name, stats in rows
        }

    def fact(self, name: str) -> Any:
        rows = self._rows("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def put_fact(self, name: str, value: object) -> None:
        with self._database.transaction() as connection:
            _put(connection, name, value)

    def facts(self, pattern: str) -> dict[str, Any]:
        """Those whose names match a glob pattern."""
        query = "SELECT name, value FROM facts WHERE name GLOB ? ORDER BY name"
        return {key: json.loads(value) for key, value in self._rows(query, pattern)}

    def names(self, pattern: str) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM facts WHERE name GLOB ?", pattern)]

    def put_facts(self, texts: Mapping[str, str | None]) -> None:
        """Store JSON texts, all or none. A fact with None is removed."""
        with self._database.transaction() as connection:
            for name, text in texts.items():
                if text is None:
                    connection.execute("DELETE FROM facts WHERE name = ?", (name,))
                else:
                    connection.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, text))

    def marks(self) -> dict[str, str]:
        """The recording that each mark of an input stands for."""
        return self.fact("marks") or {}

    def add_marks(self, marks: Mapping[str, str]) -> None:
        self.put_fact("marks", {**self.marks(), **marks})

    def start_poses(self) -> dict[str, StartPose]:
        """By recording or by device."""
        return {name: StartPose(*at) for name, at in (self.fact("start_poses") or {}).items()}

    def anchor(self) -> Anchor:
        if not (stored := self.fact("anchor")):
            return Anchor()
        pins = {id_: Origin(Pose2(**pin["pose"]), pin["z"]) for id_, pin in stored["pins"].items()}
        return Anchor(stored["frame_id"], pins)

    def building(self) -> Building | None:
        """The building last used, so that the plan can be rebuilt without its file."""
        if not (stored := self.fact("building")):
            return None
        grammar = stored["grammar"]
        rules = tuple(Rule(**_with_tuples(rule)) for rule in grammar.pop("rules"))
        lines = tuple(ReferenceLine(**_with_tuples(line)) for line in stored["reference_lines"])
        return Building(Grammar(rules, **_with_tuples(grammar)), lines)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}


def _revise(connection: sqlite3.Connection) -> None:
    _put(connection, "revision", uuid.uuid4().hex)


def _forget_plan(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM facts WHERE name GLOB 'draft*'")
    _put(connection, "stamp", uuid.uuid4().hex)
    _revise(connection)


def _put(connection: sqlite3.Connection, name: str, value: object) -> None:
    connection.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))
