"""The server's node: it stores and acknowledges reports at once, and plans beside that."""

from __future__ import annotations

import json
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.errors import (
    ComnsenseError,
    RecordingError,
    SettingsError,
    StorageError,
)
from comnsense_ros.core.model.outcome import DeviceStats, Outcome, read_calibration
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.settings.files import Changes
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.nodes.display.diagnostics import Health, diagnose
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.channels import Channels
from comnsense_ros.nodes.interfaces.conversion import from_message
from comnsense_ros.nodes.link.gateway import Gateway
from comnsense_ros.nodes.runtime.base import POLL, SECTIONS, StageNode, kept_in
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.nodes.server.plan_topics import PlanTopics
from comnsense_ros.nodes.server.replanning import PlanningError, Replanning
from comnsense_ros.nodes.server.survey_services import SurveyServices
from comnsense_ros.nodes.server.traces import TraceFeed
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.snapshot import Planned
from comnsense_ros.survey.channel import PREVIEW, Request, RequestListener
from comnsense_ros.survey.editing import carry_out
from comnsense_ros.survey.results import describe, require_walls, save_results

_UNWATCHED_REST = 30.0  # s between the plans of a run of bags that nobody watches
_VIEWED_FOR = 5.0  # s after `comnsense view` last asked, in which it counts as watching
_LINGER = 2.0  # s for the other nodes to draw the final plan, before a watched graph ends


class MapAggregator(StageNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("map_aggregator", lifetime, SECTIONS)
        file = self.path_option("building", "A grammar and reference lines. Empty: the survey's.")
        meaning = (
            "Write the results when these (ID or ID:MARK:...) are done. The first is the anchor."
        )
        bags = [bag.split(":") for bag in self.option("recordings", "", meaning).split()]
        inputs = self.option("inputs", "{}", "The settings that each of them keeps, as JSON.")
        awaited = [recording for recording, *_ in bags]
        self._stay = self.option("stay", False, "Keep serving after those results are written.")
        self._topics = PlanTopics(self)
        self._wake = threading.Event()
        self._calls = SurveyServices(self, self, self._topics.spaces, self._wake.set)
        self._answers = Channels(self, msg.Acknowledgement, names.acknowledgements_of)
        self._awaited, self._finished = set(awaited), set[str]()
        self._wants_saving = False
        self._saved = -1
        self._received = self._notes_told = 0
        self._keep = True
        self._growing: tuple[int, Outcome] | None = None
        self._viewed_until = 0.0
        self.aggregator = Aggregator(
            self.output,
            load_building(file) if file else None,
            self.settings,
            anchor=next(iter(awaited), None),
            fresh=self._fresh,
            batch=bool(awaited),
        )
        marks = {mark: id_ for id_, *marks in bags for mark in marks}
        self.aggregator.expect(marks, json.loads(inputs))
        self._traces = TraceFeed(self, self.aggregator)
        self._planning = Replanning(self.aggregator, self._publish)
        self._listener: RequestListener | None = None
        self._topics.guide(self.aggregator.guidance(), Plan(""))
        self.listen(msg.Report, names.REPORTS, self._on_report, qos.QUEUE)
        self.create_subscription(
            msg.DeviceStatus, names.DEVICE_STATUS, self._on_status, qos.LATCHED_QUEUE
        )
        self._gateway = Gateway(self) if lifetime.access.link else None
        diagnose(self, "server", self._examine)

    def kept_settings(self) -> Changes:
        self.output = self.required_path("output", "The folder for the survey and its results.")
        self._fresh = self.option("fresh", False, "Start again; keep the old survey as a backup.")
        return kept_in(None if self._fresh else self.output)

    def _on_report(self, report: Any) -> None:
        data = wire.to_cdr(wire.REPORT, from_message(wire.REPORT, report))
        # Bags that are replayed with this server come as fast as the host allows.
        answer = self.aggregator.submit(data, paced=not self.batch)
        self._traces.learn(data)
        acknowledgement = msg.Acknowledgement(
            recording=report.recording,
            scan=report.scan,
            checksum=zlib.crc32(data),
            retry_after=answer.retry_after,
            status=int(answer.status),
            reason=answer.reason,
        )
        self._answers.publish(report.device, acknowledgement)
        self._received += 1
        if self.batch and self.aggregator.storage_error:
            raise self.aggregator.storage_error

    def _on_status(self, status: Any) -> None:
        self._answers.open(status.name)
        self._topics.advertise(status.name)
        stats = DeviceStats(**{key.name: getattr(status, key.name) for key in fields(DeviceStats)})
        stats.calibration = read_calibration(status.calibration)
        try:
            self.aggregator.record_stats(status.recording, stats)
        except StorageError as error:
            self.warn(str(error))
        if status.finished:
            self._finished |= {status.recording} & self._awaited
            self._wants_saving = not self._awaited
            self._wake.set()

    def _examine(self) -> Health:
        plan = self._topics.newest or msg.FloorPlan()
        values = {
            "reports_received": self._received,
            "rooms": plan.rooms,
            "inferred_rooms": plan.inferred_rooms,
        }
        return Health(str(self.aggregator.storage_error or ""), values)

    def work(self) -> None:
        try:
            self._listener = RequestListener(self.output)
        except StorageError as error:
            self.warn(str(error))
        while not self.lifetime.ended.is_set():
            self._wake.wait(POLL)
            self._wake.clear()
            self._calls.answer_calls()
            if self._listener:
                self._listener.answer(self.carry_out)
            is_complete = bool(self._awaited) and self._awaited <= self._finished
            if is_complete:
                self.aggregator.place_replacements()
            try:
                is_watched = self._topics.is_watched or time.monotonic() < self._viewed_until
                is_unseen = bool(self._awaited) and not is_watched
                self._planning.step(hurry=is_complete, rest=_UNWATCHED_REST * is_unseen)
            except PlanningError as error:
                if self.batch:
                    raise
                self.warn(f"{error}; the last plan stands, and reports are still stored")
            if self._planning.is_current and is_complete:
                self._conclude()
                if not self._stay:
                    return
            elif self._planning.is_current and self._wants_saving:
                self._wants_saving = False
                self._save_if_possible()
            if self._planning.newest:
                self._topics.serve_devices(self._planning.newest)
        if not (self._awaited or self.lifetime.failure) and self._saved != self.aggregator.revision:
            self._save_if_possible()

    def _publish(self, planned: Planned) -> None:
        is_final = self._awaited <= self._finished and planned.revision == self.aggregator.revision
        try:
            outcome = self.aggregator.publishable(planned, settle=is_final or not self._awaited)
        except StorageError as error:  # ids that cannot be stored must not be given out
            self.warn(f"the last plan stands: {error}")
            return
        self._topics.publish(replace(planned, outcome=outcome))
        self._growing = planned.revision, outcome
        try:
            self.aggregator.store_draft()
        except StorageError as error:
            self.warn(f"`comnsense view` shows the last plan: {error}")
        if not self.batch:
            for name, reason in planned.outcome.aside.items():
                self.warn(f"{name}: kept aside: {reason}")
        self._tell_notes()

    def _tell_notes(self) -> None:
        notes = self.aggregator.notes[self._notes_told :]
        self._notes_told += len(notes)
        for line in notes:
            self.note(line)

    def _conclude(self) -> None:
        try:
            require_walls(self.aggregator.outcome_of(self._planning.current()))
        except RecordingError:
            self._keep = False
            raise
        self.aggregator.commit()
        outcome = self.save()
        self._tell_notes()
        self._awaited = set()
        for line in describe(outcome):
            self.note(line)
        self._tell_where()
        if self._topics.is_watched:
            self.lifetime.ended.wait(_LINGER)

    def plan_message(self) -> Any:
        with suppress(PlanningError):
            self._planning.current()
        return self._topics.newest or msg.FloorPlan()

    def carry_out(self, request: Request) -> list[str]:
        if request.action == PREVIEW:
            from comnsense_ros.survey.view.growing import preview

            self._viewed_until = time.monotonic() + _VIEWED_FOR
            return preview(request, *self._growing) if self._awaited and self._growing else []
        if self._awaited:
            raise SettingsError("the bags are still being mapped; try again when they are done")
        revision = self.aggregator.revision

        def outcome() -> Outcome:
            """A correction waits for no new plan, unless it changed the evidence."""
            planned = self._planning.newest
            if not planned or self.aggregator.revision != revision:
                try:
                    planned = self._planning.current()
                except PlanningError as error:
                    raise StorageError(f"no plan could be made: {error}") from error
            corrected = self.aggregator.outcome_of(planned)
            self._topics.publish(replace(planned, outcome=corrected))
            return corrected

        return carry_out(request, self.aggregator, outcome, self.settings, self.output)

    def save(self) -> Outcome:
        planned = self._planning.current()
        outcome = self.aggregator.outcome_of(planned)
        revision = self.aggregator.planned_revision()
        save_results(outcome, self.settings, self.output, self.warn, revision)
        self._saved = planned.revision
        return outcome

    def _save_if_possible(self) -> None:
        """A live server outlives an empty survey or a full disk."""
        try:
            self.save()
        except (ComnsenseError, PlanningError) as error:
            self.warn(f"no plan was written: {error}")
        else:
            self._tell_where()

    def _tell_where(self) -> None:
        self.note(f"the plan is {self.output / 'plan.svg'}; open {self.output / 'report.html'}")

    def close(self) -> None:
        if self._gateway:
            self._gateway.close()
        if self._listener:
            self._listener.close()
        self._planning.close()
        self.aggregator.close(keep=self._keep and not self.lifetime.abandoned)
