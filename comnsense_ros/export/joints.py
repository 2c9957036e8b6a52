"""How the ends of walls meet: in line, in a mitre, or butting against a face."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import directions_of

JOINT_REACH = 0.2
"""A wall that ends this near another is joined to it."""
LONGEST_JOINT = 0.8
_OVERSHOOT = 0.05
"""A wall that runs this far past another crosses it."""
_IN_LINE = 0.02  # the sine of the angle
_CAPS = [[3, 0], [1, 2]]
"""The corners at a body's start and at its end: the right one as one looks out, then the left."""


@dataclass(frozen=True, eq=False)
class Joints:
    """End 2i is the start of wall i, and end 2i + 1 is its end."""

    mitres: Ints
    splices: Ints
    """(n, 2) pairs of ends that meet at an angle, and those that meet in line."""
    butts: Ints
    """(n, 2) pairs of an end and the wall whose face it meets."""


def joined(
    walls: Floats, ranks: Ints, doorways: Floats, floors: shapely.STRtree
) -> tuple[Floats, Joints]:
    """Trim or extend (n, 4, 2) rectangles to meet. A doorway's jambs stay where they are.

    Walls of one rank are mitred. Of two others, the higher takes the corner.
    """
    meetings = _Meetings(np.concatenate([walls, doorways]), ranks, floors)
    directions = directions_of(walls[:, :2])[:, None]
    allowed = np.ones(len(meetings.end), dtype=bool)
    while True:
        shifts, joints = meetings.chosen(allowed)
        bodies = walls.copy()
        bodies[:, _CAPS] += shifts.reshape(-1, 2, 2, 1) * np.stack(
            [-directions, directions], axis=1
        )
        # A wall that is shorter than its joints would be turned inside out.
        sides = ((bodies[:, [1, 2]] - bodies[:, [0, 3]]) * directions).sum(axis=2)
        folded = np.flatnonzero((sides < 1e-3).any(axis=1) & shifts.reshape(-1, 4).any(axis=1))
        if not len(folded):
            return bodies, joints
        allowed &= ~np.isin(meetings.end // 2, folded)


class _Meetings:
    """Each pair of a wall's end and a body near it, and how far the end's corners would move."""

    def __init__(self, bodies: Floats, ranks: Ints, floors: shapely.STRtree) -> None:
        self.ranks, walls = ranks, len(ranks)
        caps = bodies[:, _CAPS].reshape(-1, 2, 2)
        directions = directions_of(bodies[:, :2])
        outward = np.stack([-directions, directions], axis=1).reshape(-1, 2)
        lines, areas = shapely.linestrings(caps[: 2 * walls]), shapely.polygons(bodies)
        end, other = shapely.STRtree(np.asarray(areas)).query(lines, "dwithin", JOINT_REACH)
        end, other = end[end // 2 != other], other[end // 2 != other]
        own, out, middles = caps[end], outward[end], caps.mean(axis=1)
        spans = np.linalg.norm(middles.reshape(-1, 2, 2)[other] - middles[end, None], axis=2)
        self.end, self.other_end = end, 2 * other + spans.argmin(axis=1)
        theirs, normals = caps[self.other_end][:, ::-1], left_of(outward[self.other_end])

        sines = (out * normals).sum(axis=1)
        is_parallel = np.abs(sines) < _IN_LINE
        # From each of the end's corners to each of the other's faces.
        gaps = ((theirs[:, None] - own[:, :, None]) * normals[:, None, None]).sum(axis=3)
        runs = gaps / np.where(is_parallel, 1, sines)[:, None, None]
        is_door = other >= walls
        self.mitre = runs[:, [0, 1], [0, 1]]
        self.through = runs.max(axis=2)
        self.butt = np.where(is_door[:, None], self.through.clip(0), runs.min(axis=2))

        def fits(shifts: Floats) -> Bools:
            added = (own + shifts[..., None] * out[:, None] / 2).mean(axis=1)
            grows = np.flatnonzero(shifts.min(axis=1) > _OVERSHOOT)
            is_fit: Bools = np.abs(shifts).max(axis=1) < LONGEST_JOINT
            is_fit[grows[floors.query(shapely.points(added[grows]), "within")[0]]] = False
            return is_fit

        crosses = ~is_parallel & (runs.max(axis=(1, 2)) > -_OVERSHOOT)
        self.can_mitre = crosses & ~is_door & fits(self.mitre)
        self.can_butt = crosses & (np.abs(sines) > 0.3) & fits(self.butt)
        self.can_pass = self.can_butt & (np.abs(sines) > 0.9) & fits(self.through)

        ahead = ((middles[self.other_end] - middles[end]) * out).sum(axis=1)
        self.meet = np.repeat(np.where(is_door, 0, ahead / 2)[:, None], 2, axis=1)
        is_facing = (out * outward[self.other_end]).sum(axis=1) < -0.95
        is_abreast = gaps.min(axis=(1, 2)) * gaps.max(axis=(1, 2)) < 0
        self.in_line = is_facing & is_abreast & (np.abs(ahead) < JOINT_REACH) & fits(self.meet)
        gap = shapely.distance(np.asarray(lines)[end], np.asarray(areas)[other]).round(3)
        self.order = np.lexsort((spans.min(axis=1), gap, is_door, ~self.in_line, end))

    def chosen(self, allowed: Bools) -> tuple[Floats, Joints]:
        """Each end takes its best meeting. Two ends that take each other share the joint."""
        order = self.order[(allowed & (self.in_line | self.can_mitre | self.can_butt))[self.order]]
        best = order[np.unique(self.end[order], return_index=True)[1]]
        end, other_end = self.end[best], self.other_end[best]

        count = 2 * len(self.ranks)

        def is_mutual(able: Bools) -> Bools:
            taken = np.full(max(count, other_end.max(initial=0) + 1), -1)
            taken[end[able]] = other_end[able]
            return np.asarray(able & (taken[other_end] == end))

        leads = self.ranks[end // 2] - self.ranks.take(other_end // 2, mode="clip")
        lapped = is_mutual(self.can_pass[best]) & (leads != 0)
        mitred = is_mutual(self.can_mitre[best]) & ~lapped
        in_line = is_mutual(self.in_line[best]) & ~mitred
        passes = lapped & (leads > 0)
        butts = self.can_butt[best] & ~mitred & ~self.in_line[best] & ~passes
        shifts = np.zeros((count, 2))
        kinds = (
            (mitred, self.mitre),
            (in_line, self.meet),
            (butts, self.butt),
            (passes, self.through),
        )
        for kind, moves in kinds:
            shifts[end[kind]] = moves[best[kind]]
        butts &= other_end < count
        pairs, once = np.column_stack([end, other_end]), end < other_end
        return shifts, Joints(pairs[mitred & once], pairs[in_line & once], pairs[butts] // (1, 2))
