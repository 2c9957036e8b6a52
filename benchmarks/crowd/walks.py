"""Simulated walks as reports, kept on disk when a cache folder is given."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.frames import Event
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.model.surfels import Tile
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import AlignmentSettings
from comnsense_ros.device.stage import Device
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.evaluation.simulation import Simulation
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.alignment import Alignment, align
from comnsense_ros.server.planner import make_plan
from comnsense_ros.server.store.anchor import Anchor, Origin

T = TypeVar("T")


@dataclass(frozen=True)
class Walked:
    reports: tuple[Report, ...]
    frame: Pose2
    """The true pose of the device's frame in the building's."""
    spaces: frozenset[str]
    length: float


@dataclass(frozen=True)
class Surveyed:
    walks: tuple[Walked, ...]
    truth: dict[str, Any]


def reports_of(events: Iterable[Event | Tile], name: str, recording: str) -> tuple[Report, ...]:
    device = Device(name, recording, Settings())
    reports = [device.extract(scan) for event in events for scan in device.feed(event)]
    reports += [device.extract(scan) for scan in device.finish()]
    return tuple(wire.decode_report(wire.encode_report(report)) for report in reports)


def walked(simulated: SimulatedDevice, recording: str) -> Walked:
    steps = simulated.walk.positions[1:, :2] - simulated.walk.positions[:-1, :2]
    return Walked(
        reports_of(simulated.events(), simulated.name, recording),
        simulated.frame,
        frozenset(simulated.walk.spaces) - {""},
        float(((steps**2).sum(axis=1) ** 0.5).sum()),
    )


def surveyed(simulation: Simulation, name: str) -> Surveyed:
    walks = (walked(one, f"{name}.{number}") for number, one in enumerate(simulation.devices))
    return Surveyed(tuple(walks), simulation.truth())


def aligned(reports: Sequence[Report], refine: bool = True) -> Alignment:
    """The first report's recording is the anchor."""
    anchor = Anchor("map", {reports[0].key.recording: Origin()})
    return align(reports, anchor, {}, AlignmentSettings(refine=refine))


def scored(reports: Sequence[Report], truth: dict[str, Any], refine: bool = True) -> dict[str, Any]:
    plan = make_plan(aligned(reports, refine).scans, load_building(None), Settings())
    return score_plan(plan, Truth.from_document(truth))


def cached(folder: Path | None, name: str, make: Callable[[], T]) -> T:
    if folder is None:
        return make()
    file = folder / f"{name}.pickle"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(make()))
    kept: T = pickle.loads(file.read_bytes())
    return kept
