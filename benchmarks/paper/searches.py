"""What each search costs a device, and what the plan then gets right."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

import numpy as np

from benchmarks.peers.cost import Cost
from benchmarks.sets import DataSet
from benchmarks.tables import Row, figure
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.evaluation.scoring import Truth
from comnsense_ros.evaluation.scoring.features import features_of_plan
from comnsense_ros.evaluation.scoring.lines import LONG_WALL, SAMPLE_SPACING, SampledFaces
from comnsense_ros.survey import map_recordings

SCORES = {
    "wall_recall": "Wall recall",
    "wall_correctness": "Correctness",
    "wall_error_m": "Error, m",
    "room_iou": "Room IoU",
    "door_f1": "Door F1",
}
HEADER = ("Data", "Search", "Examined", "CPU, s", "kB", *SCORES.values())


@dataclass(frozen=True)
class Run:
    data: DataSet
    outcome: Outcome
    scores: dict[str, float]

    @classmethod
    def of(cls, data: DataSet, search: str, **device: Value) -> Run:
        settings = {f"device.{key}": value for key, value in {"search": search, **device}.items()}
        outcome = map_recordings(data.bags, settings=settings, parallel=False, tell=lambda _: None)
        return cls(data, outcome, data.score(outcome.plan))

    def total(self, column: str) -> float:
        return float(sum(getattr(device, column) for device in self.outcome.devices))

    @property
    def examined(self) -> float:
        """The percentage of the points that got a normal."""
        return 100 * self.total("points_examined") / self.total("points")

    @property
    def cost(self) -> Cost:
        return Cost(*map(self.total, ("cpu_s", "bytes_up", "bytes_down")))

    def wall_errors(self) -> Floats:
        """For each true face of a metre or more, the distance within which half of it was found."""
        true = SampledFaces(Truth.read(self.data.folder).features.where("wall", entered=True))
        drawn = SampledFaces(features_of_plan(self.outcome.plan).where("wall", status="measured"))
        by_face = np.split(true.distances_to(drawn), np.cumsum(true.counts)[:-1])
        return np.array(
            [np.median(own) for own in by_face if len(own) * SAMPLE_SPACING >= LONG_WALL]
        )


def row_of(name: str, search: str, runs: Sequence[Run]) -> Row:
    """The means over the runs. The bytes are those of both directions."""
    costs = [run.cost for run in runs]
    return [
        name,
        f"`{search}`",
        f"{mean(run.examined for run in runs):.3g}%",
        f"{mean(cost.cpu for cost in costs):.2f}",
        f"{mean(cost.bytes_up + cost.bytes_down for cost in costs) / 1000:.1f}",
        *(figure(mean(run.scores[key] for run in runs)) for key in SCORES),
    ]
