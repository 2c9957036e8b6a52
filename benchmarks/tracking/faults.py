"""One simulated depth walk, spoilt in ways that users meet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.tables import Row
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.frames import DepthImage, Event, Transform
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.survey import map_recordings


def _depths(factor: float, event: Event) -> Event:
    if not isinstance(event, DepthImage):
        return event
    return replace(event, depth=np.rint(event.depth * factor).astype(np.uint16))


def _focal_length(factor: float, event: Event) -> Event:
    if not isinstance(event, DepthImage):
        return event
    return replace(event, rays=event.rays / np.float32(factor))


def _poses(factor: float, degrees: float, event: Event) -> Event:
    if not isinstance(event, Transform) or event.static:
        return event
    turn = Rotation.from_euler("x", degrees, degrees=True)
    return replace(
        event,
        translation=tuple(factor * turn.apply(event.translation)),
        rotation=tuple((turn * Rotation.from_quat(event.rotation)).as_quat()),
    )


FAULTS: dict[str, Callable[[Event], Event]] = {
    "None": lambda event: event,
    **{f"Depths times {factor}": partial(_depths, factor) for factor in (0.5, 1.25, 2)},
    **{f"Focal length times {factor}": partial(_focal_length, factor) for factor in (0.7, 1.3)},
    "Poses times 0.7": partial(_poses, 0.7, 0),
    "A world tilted by 26 degrees": partial(_poses, 1, 26),
}


def rows() -> Iterator[Row]:
    simulation = simulate(plan_from_grammar(rooms=4, seed=7), seed=7)
    events, truth = list(simulation.devices[0].events()), Truth.from_document(simulation.truth())
    for name, spoil in FAULTS.items():
        with TemporaryDirectory() as folder:
            write_bag(bag := Path(folder) / "walk", map(spoil, events))
            try:
                figures = score_plan(map_recordings(bag, tell=lambda _: None).plan, truth)
                yield name, f"A plan with `room_iou` {figures['room_iou']:.3f}"
            except RecordingError as error:
                cause = str(error).rpartition(": ")[2].split(", or else")[0].split(";")[0]
                yield name, f'Refused: "{cause}"'
