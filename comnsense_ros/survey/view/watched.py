"""A survey's folder as the page sees it, whoever else is adding to it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from comnsense_ros.export.report.data import report_data
from comnsense_ros.export.report.frame import PageFrame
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
            session = {"stamp": stamp, "formats": list(DOWNLOADS.items())}
            self._data = report_data(outcome, True, self._frame) | {"session": session}
        return self._data
