"""Boxes round hypothesised walls, which widen until they hold one (section 6 of the paper)."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, ranks
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.samples import Samples

LONGEST_BOX = 2.5  # m, so that each room's part of a long wall is searched by itself
MAX_DRIFT = 2.4  # m between a wall and its hypothesis
FEWEST_NORMALS = 8


class Boxes:
    """Each stretch of a wall has two: one for each side, which takes what was seen from there.

    A box is a stack of slabs, each `box_width` thick, and reaches `reach` slabs from its wall.
    """

    def __init__(self, walls: Floats, settings: DeviceSettings) -> None:
        counts = np.ceil(lengths_of(walls) / LONGEST_BOX).astype(np.intp)
        wall, rank = ranks(counts)
        shares = (rank[:, None] + (0, 1)) / counts[wall, None]
        self._ends = walls[wall, :1] + shares[..., None] * np.diff(walls[wall], axis=1)
        self._settings, self.widest = settings, math.ceil(MAX_DRIFT / settings.box_width)
        self.reach = np.zeros((len(wall), 2), np.intp)
        self.held = np.zeros((len(wall), 2), bool)

    def _sort(self, samples: Samples, chosen: Ints, reach: Ints) -> tuple[Bools, Ints]:
        sensors = samples.sensors[samples.starts.searchsorted(chosen, "right") - 1]
        least = math.sin(math.radians(self._settings.normal_angle))
        return _sort(
            samples.points, samples.normals, chosen, sensors,
            self._ends, reach, self._settings.box_width, self.widest, least,
        )  # fmt: skip

    def inside(self, samples: Samples, chosen: Ints) -> Ints:
        """Those of the chosen samples that lie in a box."""
        return chosen[self._sort(samples, chosen, self.reach)[0]]

    def widen(self, samples: Samples, examined: Ints, by: int) -> None:
        """Widen each box past its nearest slab that holds a wall, or else `by` so many slabs."""
        total, agreeing = self._sort(samples, examined, np.full_like(self.reach, self.widest))[1]
        holds = agreeing >= np.maximum(self._settings.normal_share * total, FEWEST_NORMALS)
        self.held = np.asarray(holds.any(axis=2))
        slabs = np.abs(np.arange(-self.widest, self.widest + 1))
        nearest = np.where(holds, slabs + 1, self.widest).min(axis=2)
        self.reach = np.where(self.held, nearest, self.reach + by).clip(self.reach, self.widest)

    def outlines(self) -> tuple[Floats, Bools]:
        """The (n, 4, 2) corners of each stretch's narrower box, and whether it held a wall."""
        half = (self.reach.min(axis=1) + 0.5) * self._settings.box_width
        side = (left_of(directions_of(self._ends)) * half[:, None])[:, None]
        corners = np.concatenate([self._ends - side, self._ends[:, ::-1] + side], axis=1)
        return corners, np.asarray(self.held.any(axis=1))


@compiled("f4[:,:] f4[:,:] i8[:] f4[:,:] f8[:,:,:] i8[:,:] f8 i8 f8")
def _sort(
    points: Floats,
    normals: Floats,
    chosen: Ints,
    sensors: Floats,
    ends: Floats,
    reach: Ints,
    width: float,
    widest: int,
    least: float,
) -> tuple[Bools, Ints]:
    """Which samples lie in a box; and each slab's samples, and those that face as its wall does."""
    inside = np.zeros(len(chosen), np.bool_)
    votes = np.zeros((2, len(ends), 2, 2 * widest + 1), np.int32)
    xs, ys = points[:, 0][chosen], points[:, 1][chosen]
    for box in range(len(ends)):
        x0, y0 = (ends[box, 0, 0] + ends[box, 1, 0]) / 2, (ends[box, 0, 1] + ends[box, 1, 1]) / 2
        half = math.hypot(ends[box, 1, 0] - x0, ends[box, 1, 1] - y0)
        u, v = (ends[box, 1, 0] - x0) / half, (ends[box, 1, 1] - y0) / half
        for k in range(len(chosen)):
            along, off = (xs[k] - x0) * u + (ys[k] - y0) * v, (ys[k] - y0) * u - (xs[k] - x0) * v
            if (abs(along) < half + width / 2) & (abs(off) < (widest + 0.5) * width):
                side = int((ys[k] - sensors[k, 1]) * u > (xs[k] - sensors[k, 0]) * v)
                slab = int(off / width + widest + 0.5)
                if abs(slab - widest) <= reach[box, side]:
                    facing = normals[chosen[k], 1] * u - normals[chosen[k], 0] * v
                    inside[k] = True
                    votes[0, box, side, slab] += 1
                    votes[1, box, side, slab] += abs(facing) > least
    return inside, votes
