"""One scan's result: all that a server learns from a device."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, Segment
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.trace import ScanKey

WALL_HEIGHT = 2.25
"""Door leaves and shelves end below this many metres, under a usual ceiling."""
OBSTACLE_CELL = 0.1  # m


def wall_height(ceiling: float | None, overlooked: bool = False) -> float:
    """How high a face must reach to be a wall under this ceiling.

    Under a low one, walls end sooner. Under a high one, a face that the sensor saw past is a rack
    or a screen, however tall.
    """
    if ceiling is None:
        return WALL_HEIGHT
    return max(min(WALL_HEIGHT, ceiling - 0.2), (ceiling - 0.45) * overlooked)


class Verdict(IntEnum):
    """What the quality check said of a face."""

    UNCHECKED = 0
    GOOD = 1
    MISSING = 2
    SPARSE = 3


@dataclass(frozen=True)
class Face(Segment):
    """An upright flat surface, seen from the left of start-to-end. It may be furniture."""

    low: float
    high: float
    """The heights above the floor between which it was seen. A 2D laser gives 0 for both."""
    support: int
    """Samples on it."""
    sigma: float
    """Their spread about it."""
    quality: float = 1.0
    """From 0 to 1: its weight in fusion."""
    verdict: Verdict = Verdict.UNCHECKED
    overlooked: bool = False
    """The sensor saw past its top, so it does not reach the ceiling."""


class OpeningKind(IntEnum):
    WALKED = 0
    """The trace passes through."""
    SEEN_THROUGH = 1
    CLOSED = 2
    """A door leaf in its recess."""
    WINDOW = 3


@dataclass(frozen=True)
class Opening(Segment):
    """A doorway or a window in a face, seen from the left."""

    kind: OpeningKind
    lintel: bool = False
    sill: float | None = None
    head: float | None = None
    """The heights of its lower and upper edge above the floor, if they were seen."""


class StepSigma(NamedTuple):
    """The standard deviation of the motion from one scan's pose to the next one's."""

    shift: float
    turn: float


@dataclass(frozen=True, eq=False)
class Report:
    """Geometry is relative to `pose`, so that alignment moves one pose and nothing else."""

    key: ScanKey
    device: str
    frame_id: str
    """What the device calls its world frame."""
    settings_digest: str
    epoch: int
    """Scans of one epoch were tracked without a jump between them."""
    pose: Pose2
    """In the device's frame."""
    floor_z: float
    planar: bool
    """From a 2D laser: faces have no heights, and `floor_z` is the laser's own."""
    faces: tuple[Face, ...]
    openings: tuple[Opening, ...]
    free: tuple[Floats, ...]
    """(n, 2) rings around the floor seen to be free: anticlockwise outlines, clockwise holes."""
    trace: Floats
    """(n, 2). Empty where nobody walked, as in a registered cloud."""
    captured: float | None = None
    """Seconds since 1970 at the scan's first frame, if the recording's clock tells the date."""
    step_sigma: StepSigma | None = None
    """How uncertain the step from the scan before is. Poses from a SLAM system have none."""
    agreement: float | None = None
    """From 0 to 1: how well the scan's frames agree with each other."""
    obstacles: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """(n, 2) centres of the cells that rays kept ending in. Those on a face may be left out."""
    ceiling: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """(n, 3): the place of each patch of ceiling, and its height above the floor."""
    trace_heights: Floats = field(default_factory=lambda: np.empty(0))
    """The ground's height above `floor_z` under each point of the trace. Empty if it is level."""

    @cached_property
    def face_ends(self) -> Floats:
        return ends_of(self.faces)

    @cached_property
    def path_length(self) -> float:
        return float(np.linalg.norm(np.diff(self.trace, axis=0), axis=1).sum())

    @cached_property
    def ceiling_height(self) -> float | None:
        return usual_height(self.ceiling)


def usual_height(ceiling: Floats) -> float | None:
    return float(np.median(ceiling[:, 2])) if len(ceiling) else None


@dataclass(frozen=True, eq=False)
class PlacedScan:
    """A report that alignment has put into the anchor's frame."""

    report: Report
    pose: Pose2
    """Stands in for `report.pose`."""
    floor_z: float
    weight: float = 1.0
    """From 0 to 1: how far the other contributors bear this one out."""
