"""Points and directions are complex numbers here, so that a turn is one multiplication."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, Pose2
from comnsense_ros.core.geometry import Points as Points
from comnsense_ros.server.store.anchor import Origin

Selection = int | slice | Ints | Bools


@dataclass(frozen=True, eq=False)
class Poses:
    """Each row is a rigid motion of the plane and a rise. A single row applies to all others."""

    positions: Points
    headings: Points
    heights: Floats

    @classmethod
    def of(cls, origins: Iterable[Origin]) -> Poses:
        rows = [(one.pose.x, one.pose.y, one.pose.yaw, one.z) for one in origins]
        x, y, yaw, z = np.array(rows, float).reshape(-1, 4).T
        return cls(x + 1j * y, np.exp(1j * yaw), z.copy())

    @classmethod
    def joined(cls, parts: Iterable[Poses]) -> Poses:
        columns = zip(*((one.positions, one.headings, one.heights) for one in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def origins(self) -> list[Origin]:
        columns = (self.positions.real, self.positions.imag, np.angle(self.headings), self.heights)
        return [Origin(Pose2(x, y, yaw), z) for x, y, yaw, z in np.column_stack(columns).tolist()]

    @property
    def memo_key(self) -> object:
        return self.positions, self.headings, self.heights

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Selection) -> Poses:
        at = np.array([rows]) if isinstance(rows, int) else rows
        return Poses(self.positions[at], self.headings[at], self.heights[at])

    def __setitem__(self, rows: Selection, poses: Poses) -> None:
        at = [rows] if isinstance(rows, int) else rows
        self.positions[at], self.headings[at] = poses.positions, poses.headings
        self.heights[at] = poses.heights

    def __matmul__(self, inner: Poses) -> Poses:
        headings = self.headings * inner.headings
        return Poses(
            self.apply(inner.positions), headings / np.abs(headings), self.heights + inner.heights
        )

    def inverse(self) -> Poses:
        return Poses(-self.positions / self.headings, self.headings.conj(), -self.heights)

    def apply(self, points: Points | complex, rows: Ints | slice = np.s_[:]) -> Points:
        return self.positions[rows] + self.headings[rows] * points

    def undo(self, points: Points, rows: Ints | slice = np.s_[:]) -> Points:
        return (points - self.positions[rows]) / self.headings[rows]


def as_points(coordinates: Floats) -> Points:
    points: Points = coordinates[..., 0] + 1j * coordinates[..., 1]
    return points


def as_rows(*columns: Points) -> Floats:
    """Complex columns become pairs of real ones, as a k-d tree needs them."""
    return np.stack(columns, axis=-1).astype(complex).view(float)


def dot(first: Points, second: Points) -> Floats:
    return first.real * second.real + first.imag * second.imag


def cross(first: Points, second: Points) -> Floats:
    return first.real * second.imag - first.imag * second.real


@compiled("c16[:,:] f8")
def cut(ends: Points, longest: float) -> tuple[Ints, Points, Floats]:
    """Cut segments into equal pieces, and give each piece's segment, middle and length."""
    counts = [math.ceil(abs(one[1] - one[0]) / longest) for one in ends]
    total, at = sum(counts), 0
    owners, middles, lengths = (
        np.empty(total, np.intp),
        np.empty(total, np.complex128),
        np.empty(total),
    )
    for k, count in enumerate(counts):
        step = (ends[k, 1] - ends[k, 0]) / max(count, 1)
        length = abs(step)
        for rank in range(count):
            owners[at], middles[at], lengths[at] = k, ends[k, 0] + (rank + 0.5) * step, length
            at += 1
    return owners, middles, lengths
