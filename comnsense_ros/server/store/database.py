"""survey.db: the reports as they were sent, the anchor, and who was withdrawn."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import Building, Grammar, ReferenceLine, Rule
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.storage.database import Database
from comnsense_ros.core.wire.migration import migrate_reports
from comnsense_ros.server.store.anchor import Anchor, Origin

FILE_NAME = "survey.db"
_SCHEMA = """
CREATE TABLE recordings (
    recording TEXT PRIMARY KEY, device TEXT NOT NULL, settings_digest TEXT NOT NULL,
    withdrawn INTEGER NOT NULL DEFAULT 0, stats TEXT);
CREATE TABLE reports (
    arrival INTEGER PRIMARY KEY AUTOINCREMENT, recording TEXT NOT NULL, scan INTEGER NOT NULL,
    data BLOB NOT NULL, UNIQUE (recording, scan));
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
"""


@dataclass(frozen=True)
class Contributor:
    name: str
    recording: str
    scans: int
    withdrawn: bool


class Store:
    def __init__(self, path: Path | None, migrate: bool = True) -> None:
        """Without `migrate`, an older file stays as it is, and its reports cannot be decoded."""
        migration = partial(migrate_reports, table="reports") if migrate else None
        self._database = Database(path, b"CnSs", _SCHEMA, migration)

    def close(self) -> None:
        self._database.close()

    def copy_to(self, path: Path) -> None:
        self._database.copy_to(path)

    def continue_in(self, path: Path | None) -> None:
        self._database.continue_in(path)

    def _rows(self, query: str, *values: str) -> list[Any]:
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
            return connection.execute(query, (*report.key, data)).rowcount == 1

    @staticmethod
    def _digest(connection: sqlite3.Connection, recording: str) -> str | None:
        query = "SELECT settings_digest FROM recordings WHERE recording = ?"
        row = connection.execute(query, (recording,)).fetchone()
        return row[0] if row else None

    def digest(self, recording: str) -> str | None:
        """The digest of a recording's reports."""
        with self._database.transaction() as connection:
            return self._digest(connection, recording)

    def reports(self, keys: Collection[tuple[str, int]] | None = None) -> tuple[bytes, ...]:
        """Give all, or those of some scans, in the order of arrival."""
        rows = self._rows("SELECT recording, scan, data FROM reports ORDER BY arrival")
        return tuple(row[2] for row in rows if keys is None or row[:2] in keys)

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

    def is_withdrawn(self, recording: str) -> bool:
        return bool(
            self._rows("SELECT 1 FROM recordings WHERE recording = ? AND withdrawn", recording)
        )

    def withdraw(self, recordings: Collection[str], anchor: Anchor) -> None:
        """Erase their reports, and remember to take no more."""
        rows = [(recording,) for recording in recordings]
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM reports WHERE recording = ?", rows)
            connection.executemany(
                "UPDATE recordings SET withdrawn = 1, stats = NULL WHERE recording = ?", rows
            )
            connection.execute("DELETE FROM facts WHERE name GLOB 'draft*'")  # it has their poses
            _put(connection, "anchor", asdict(anchor))
        self._database.erase_deleted()

    def readmit(self, recording: str) -> None:
        self._rows("DELETE FROM recordings WHERE recording = ? AND withdrawn", recording)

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

    def facts(self, name: str) -> dict[str, Any]:
        """Read a fact together with its parts, which are called `name/...`."""
        query = "SELECT name, value FROM facts WHERE name = ? OR name GLOB ? ORDER BY name"
        return {key: json.loads(value) for key, value in self._rows(query, name, f"{name}/*")}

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

    def anchor(self) -> Anchor:
        if not (stored := self.fact("anchor")):
            return Anchor()
        pins = {id_: Origin(Pose2(**pin["pose"]), pin["z"]) for id_, pin in stored["pins"].items()}
        return Anchor(stored["frame_id"], pins)

    def building(self) -> Building | None:
        """The one last used, so that the plan can be rebuilt without its file."""
        if not (stored := self.fact("building")):
            return None
        grammar = stored["grammar"]
        rules = tuple(Rule(**_with_tuples(rule)) for rule in grammar.pop("rules"))
        lines = tuple(ReferenceLine(**_with_tuples(line)) for line in stored["reference_lines"])
        return Building(Grammar(rules, **_with_tuples(grammar)), lines)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}


def _put(connection: sqlite3.Connection, name: str, value: object) -> None:
    connection.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))
