"""A survey's folder as the page sees it, whoever else is adding to it."""

from __future__ import annotations

import json
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from typing import Any

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.export.parts import Part, written_parts
from comnsense_ros.export.report.data import PARTED, report_data
from comnsense_ros.export.report.frame import PageFrame
from comnsense_ros.server.corrections.shelf import Shelf
from comnsense_ros.server.store.database import FILE_NAME, Store
from comnsense_ros.server.store.folder import stored_in
from comnsense_ros.survey import read_survey, survey_stamp
from comnsense_ros.survey.view.changes import changes
from comnsense_ros.survey.view.downloads import DOWNLOADS
from comnsense_ros.survey.view.growing import ask_preview


class WatchedSurvey:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._frame: PageFrame | None = None
        self._data: dict[str, Any] = {"session": {"stamp": None}}
        self._before = self._data
        self._draft: object = None
        """While it is held, its storeys need not be decoded again."""
        self._parts: dict[str | None, Any] = {}

    def page_data(self) -> dict[str, Any]:
        """The newest plan. It is read again only when the survey has changed."""
        known = self._data["session"]["stamp"]
        try:
            growing = ask_preview(self.folder, known or "", self._frame)
        except ComnsenseError:  # its server is busy, or another user's
            growing = (known, None) if self._data["session"].get("growing") else None
        if growing:
            stamp, data = growing
            if data:
                self._take(data, {"stamp": stamp, "unplaced": [], "growing": True})
        elif (stamp := survey_stamp(self.folder)) != known:  # first, so that no change is missed
            with closing(stored_in(self.folder)) as store:
                self._draft = Shelf(store).draft(None)
            outcome = read_survey(self.folder)
            data = self._resolved(report_data(outcome, True, self._frame))
            self._take(data, {"stamp": stamp, **self._placing(outcome)})
        return self._data

    def changes_since(self, known: str | None) -> dict[str, Any] | None:
        """How a page with this stamp gets the newest plan, unless it has that."""
        if known == (data := self.page_data())["session"]["stamp"]:
            return None
        return changes(self._before if known == self._before["session"]["stamp"] else None, data)

    def _resolved(self, data: dict[str, Any]) -> dict[str, Any]:
        """Each part as a JSON value: from the last plan, from report.html, or else made anew."""
        parts = [one for name in PARTED for one in data[name]]
        known = {one.key: self._parts[one.key] for one in parts if one.key in self._parts}
        written = written_parts(self.folder / "report.html") if len(known) < len(parts) else {}

        def value_of(one: Part) -> Any:
            if one.key is None or one.key not in known:
                known[one.key] = json.loads(bytes(written.get(one.key, b"")) or one.render())
            return known[one.key]

        self._parts = known
        return data | {name: list(map(value_of, data[name])) for name in PARTED}

    def _take(self, data: dict[str, Any], session: dict[str, Any]) -> None:
        # The page keeps its first frame, or the plan would turn and jump as it grows.
        if not self._frame and any(level["features"] for level in data["levels"]):
            self._frame = PageFrame(Pose2(*data["pose"]))
        session["formats"] = list(DOWNLOADS.items())
        self._before, self._data = self._data, data | {"session": session}

    def _placing(self, outcome: Outcome) -> dict[str, Any]:
        """The recordings that are kept aside, in their own frames, and the storeys' heights."""
        aside = [one for one in outcome.unplaced if len(one.faces)]
        if not aside:
            return {"unplaced": []}
        from comnsense_ros.server.placing import first_floor, storey_heights

        with closing(Store(self.folder / FILE_NAME, copy=True)) as store:
            floors = [first_floor(store, one.recording) for one in aside]
        unplaced = [
            {
                "recording": one.recording,
                "device": one.device,
                "faces": one.faces.round(2).tolist(),
                "floor": floor,
                "candidates": [[*astuple(own.pose), own.z] for own in one.candidates],
            }
            for one, floor in zip(aside, floors, strict=True)
        ]
        return {"unplaced": unplaced, "storeys": storey_heights(outcome.plan)}
