"""Grouping the faces that different scans saw of one surface."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.segments import directions_of, ends_of, lengths_of, neighbour_lists
from comnsense_ros.server.floor.evidence.gathering import Evidence

POSE_SHIFT = 0.02  # m: the standard deviation of a scan's place
POSE_TURN = 0.003  # rad, likewise; it moves a far face most
SIGMAS = 3.0  # between two sightings of one face, at both ends
MAX_GAP = 0.3  # m along the line
SAME_WAY = math.cos(math.radians(20))


def face_sigmas(evidence: Evidence) -> Floats:
    """Give the standard deviation of each face's place, across it."""
    reach = np.linalg.norm(ends_of(evidence.faces), axis=2).max(axis=1)
    spread = np.array([face.sigma for face in evidence.faces])
    sigmas: Floats = np.sqrt(spread**2 + POSE_SHIFT**2 + (POSE_TURN * reach) ** 2)
    return sigmas


def face_weights(evidence: Evidence) -> Floats:
    """Weight a metre. Samples count less than in proportion, since pose error is shared."""
    density = np.array([face.support for face in evidence.faces]) / np.maximum(
        lengths_of(evidence.face_ends), 0.1
    )
    precision = np.array([face.quality / (1 + (face.sigma / 0.03) ** 2) for face in evidence.faces])
    trust = evidence.trust[evidence.face_scans]
    weights: Floats = np.sqrt(np.minimum(density, 2000.0)) * precision * trust + 1e-6
    return weights


def fuse_faces(
    evidence: Evidence, weights: Floats, sigmas: Floats
) -> Iterator[tuple[Floats, Ints]]:
    """Each surface's (2, 2) ends and its faces, grown from the strongest face."""
    ends = evidence.face_ends
    lengths = lengths_of(ends)
    neighbours = [near.tolist() for near in neighbour_lists(ends, ends, MAX_GAP)]
    corners, directions = ends.reshape(-1, 4).tolist(), directions_of(ends).tolist()
    tolerances = (SIGMAS * sigmas).tolist()
    masses = weights * lengths
    mass_list = masses.tolist()
    taken = (lengths < 0.05).tolist()
    for seed in np.argsort(-masses * lengths, kind="stable").tolist():
        if taken[seed]:
            continue
        fit = LineFit(corners[seed], mass_list[seed])
        members, waiting, taken[seed] = [seed], set(neighbours[seed]), True
        while joining := [
            face
            for face in sorted(waiting)
            if not taken[face]
            and directions[face][0] * fit.u + directions[face][1] * fit.v > SAME_WAY
            and fit.distance(corners[face]) < tolerances[face]
        ]:
            for face in joining:
                fit.add(corners[face], mass_list[face])
                taken[face] = True
                waiting.update(neighbours[face])
            members += joining
            waiting = {face for face in waiting if not taken[face]}
        yield fit.spanning(ends[members]), np.array(members)


class LineFit:
    """The least-squares line through segments x0, y0, x1, y1, each with its mass spread evenly."""

    def __init__(self, segment: list[float], mass: float) -> None:
        self._origin = segment[0], segment[1]
        self._sums = [0.0] * 6
        self.x, self.y = self._origin
        self.u, self.v = segment[2] - segment[0], segment[3] - segment[1]
        self.add(segment, mass)

    def add(self, segment: list[float], mass: float) -> None:
        x0, y0, x1, y1 = segment
        x, y = (x0 + x1) / 2 - self._origin[0], (y0 + y1) / 2 - self._origin[1]
        dx, dy = x1 - x0, y1 - y0
        terms = (1.0, x, y, x * x + dx * dx / 12, x * y + dx * dy / 12, y * y + dy * dy / 12)
        self._sums = [total + mass * term for total, term in zip(self._sums, terms, strict=True)]
        _, x, y, xx, xy, yy = (total / self._sums[0] for total in self._sums)
        angle = 0.5 * math.atan2(2 * (xy - x * y), xx - x * x - yy + y * y)
        way = math.copysign(1.0, math.cos(angle) * self.u + math.sin(angle) * self.v)
        self.u, self.v = way * math.cos(angle), way * math.sin(angle)
        self.x, self.y = x + self._origin[0], y + self._origin[1]

    def distance(self, segment: list[float]) -> float:
        """Of the segment's farther end from the line."""
        x0, y0, x1, y1 = segment
        return max(
            abs((y0 - self.y) * self.u - (x0 - self.x) * self.v),
            abs((y1 - self.y) * self.u - (x1 - self.x) * self.v),
        )

    def project(self, points: Floats) -> Floats:
        middle, direction = np.array([self.x, self.y]), np.array([self.u, self.v])
        on_line: Floats = middle + ((points - middle) @ direction)[..., None] * direction
        return on_line

    def spanning(self, ends: Floats) -> Floats:
        points = ends.reshape(-1, 2)
        along = points @ (self.u, self.v)
        return self.project(points[[along.argmin(), along.argmax()]])
