"""A survey's folder as the page sees it, whoever else is adding to it."""

from __future__ import annotations

from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from typing import Any

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.export.report.data import report_data
from comnsense_ros.export.report.frame import PageFrame
from comnsense_ros.server.store.database import FILE_NAME, Store
from comnsense_ros.survey import read_survey, survey_stamp
from comnsense_ros.survey.view.downloads import DOWNLOADS


class WatchedSurvey:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._frame: PageFrame | None = None
        self._data: dict[str, Any] = {}

    def page_data(self) -> dict[str, Any]:
        """The newest plan. It is read again only when the survey has changed."""
        stamp = survey_stamp(self.folder)  # first, so that a change meanwhile is not missed
        if not self._data or self._data["session"]["stamp"] != stamp:
            outcome = read_survey(self.folder)
            # The page keeps its first frame, or the plan would turn and jump as it grows.
            if not self._frame and outcome.plan.levels:
                self._frame = PageFrame.of(outcome.plan)
            session: dict[str, Any] = {"stamp": stamp, "formats": list(DOWNLOADS.items())}
            session |= self._placing(outcome)
            self._data = report_data(outcome, True, self._frame) | {"session": session}
        return self._data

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
