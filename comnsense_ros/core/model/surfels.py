"""A registered cloud, whose sensor's poses are lost."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, Pose2
from comnsense_ros.core.model.frames import MapTile


@dataclass(frozen=True, eq=False)
class Surfels:
    """Small discs of surface."""

    centres: Floats
    normals: Floats
    """(n, 3), to either side. Zeros where the surface is not flat."""
    reaches: Floats
    """The radii at which they just cover their surface."""

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: Bools | Ints | slice) -> Surfels:
        return Surfels(self.centres[rows], self.normals[rows], self.reaches[rows])

    def turned(self, turn: Floats) -> Surfels:
        return Surfels(
            self.centres @ turn.T, self.normals @ turn.T.astype(np.float32), self.reaches
        )

    @property
    def is_flat(self) -> Bools:
        return np.asarray(self.normals.any(axis=1))

    @property
    def is_level(self) -> Bools:
        return np.abs(self.normals[:, 2]) > 0.9

    @property
    def is_upright(self) -> Bools:
        return self.is_flat & (np.abs(self.normals[:, 2]) < 0.4)


@dataclass(frozen=True, eq=False)
class CloudTile:
    """A square of one storey of a cloud, and a scan by itself. Places are relative to `pose`."""

    frame_id: str
    pose: Pose2
    half_side: float
    """The surfels reach farther, so that a room across the edge is seen whole."""
    floor_z: float
    surfels: Surfels
    """With z above the floor."""
    void: Floats
    """(n, 2) places where the storey below shows through the floor."""
    stations: Floats
    """(n, 2) places where the scanner is known to have been. Most files tell none."""
    trajectory: Floats
    """(n, 2): its path on this storey, if that was given."""
    flight: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """(n, 3): the way up a staircase. A tile that has one holds nothing else."""

    @property
    def raw_bytes(self) -> int:
        """Of its own points, as three floats each."""
        return 12 * int((np.abs(self.surfels.centres[:, :2]) < self.half_side).all(axis=1).sum())


Tile = MapTile | CloudTile
