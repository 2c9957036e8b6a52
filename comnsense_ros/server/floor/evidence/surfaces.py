"""Fused faces, each with the probability that it is a wall and not furniture."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from comnsense_ros.core.geometry import Floats, Ints, Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    relative,
)
from comnsense_ros.core.model.report import WALL_HEIGHT, Verdict, wall_height
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.evidence.fusion import face_sigmas, face_weights, fuse_faces
from comnsense_ros.server.floor.evidence.gathering import MIN_TRUST, Evidence
from comnsense_ros.server.floor.evidence.occupancy import Occupancy

STEP = 0.05  # m
MIN_LENGTH = 0.15  # m
HANGING = 1.8  # m: a short face seen only above this may be a lamp or a sign
FURNITURE_HEIGHTS = (0.0, 0.8, 1.2, 2.0, WALL_HEIGHT), (1.0, 0.8, 0.35, 0.2, 0.0)
"""Heights in metres, and the share of all furniture that reaches each."""
RELIEF = 0.05  # m by which skirting, radiators and frames stand before a wall
SKIRTING = 0.5  # m: a face seen only below this is blurred by them
ECHO = 0.12  # m
JOINT = 0.3  # m between two pieces of a curved wall
BEND = math.cos(math.radians(30))  # at such a joint


@dataclass(frozen=True)
class Surface(Segment):
    """It was seen from the left."""

    wallness: float
    """From 0, surely furniture, to 1, surely a wall."""
    low: float
    high: float
    """The band of heights in which it was seen. A 2D laser gives 0 for both."""
    stature: float
    """How high it would reach under a usual ceiling."""
    tall_share: float
    """The share of the faces around it that its scans saw as high as a wall."""
    sigma: float
    """The standard deviation of one sighting's place."""
    weight: float
    quality: float
    verdict: Verdict
    scans: tuple[int, ...]

    @property
    def tolerance(self) -> float:
        """Give how far it may lie from its wall's line."""
        return 2 * self.sigma + RELIEF * (self.high < SKIRTING)


def find_surfaces(evidence: Evidence, occupancy: Occupancy, costs: Costs) -> list[Surface]:
    weights, sigmas = face_weights(evidence), face_sigmas(evidence)
    ceilings = [scan.report.ceiling_height for scan in evidence.scans]
    # Heights are scaled to those under a usual ceiling.
    highs = np.array(
        [
            face.high * WALL_HEIGHT / wall_height(ceilings[scan], face.overlooked)
            for face, scan in zip(evidence.faces, evidence.face_scans.tolist(), strict=True)
        ]
    )
    overlooked = np.array([face.overlooked for face in evidence.faces], bool)
    tall = (highs >= WALL_HEIGHT) & ~overlooked
    furniture = overlooked & (highs < WALL_HEIGHT + 0.15)
    trust = evidence.trust[evidence.face_scans]
    lengths = lengths_of(evidence.face_ends)
    sums = [np.bincount(evidence.face_scans, lengths * own) for own in (tall, ~furniture)]
    tall_shares = (sums[0] / (sums[1] + 1e-9))[evidence.face_scans]
    votes = np.stack([trust, weights * tall, weights * furniture, weights], axis=1)
    surfaces = [
        _surface(ends, members[own], evidence, weights, sigmas, highs, tall_shares)
        for line, members in fuse_faces(evidence, weights, sigmas)
        if not furniture[members].all()
        for ends, own in _standing_runs(
            line, evidence.face_ends[members], votes[members], occupancy
        )
    ]
    surfaces = _without_echoes(surfaces)
    runs = _run_lengths(ends_of(surfaces)).tolist()
    return [
        replace(surface, wallness=wallness(surface, run, costs))
        for surface, run in zip(surfaces, runs, strict=True)
    ]


def wallness(surface: Surface, run: float, costs: Costs) -> float:
    """By Bayes' rule: little furniture runs on so far, and less of it stands so high."""
    lamp = surface.low >= HANGING and run < 1.5
    reaching = 1.0 if lamp else float(np.interp(surface.stature, *FURNITURE_HEIGHTS))
    # A sensor that saw the other walls up high would likely have seen this one so too.
    odds = (run / costs.furniture_length) ** 2 * max(1 - surface.tall_share, 0.1)
    return odds / (odds + reaching)


def _without_echoes(surfaces: list[Surface]) -> list[Surface]:
    """Pose error and clutter leave weak copies along a stronger surface."""
    ends = ends_of(surfaces)
    lengths, directions = lengths_of(ends), directions_of(ends)
    weak, strong = near_pairs(ends.mean(axis=1), ends, ECHO)
    along, off = relative(ends[strong], ends[weak])
    masses = lengths * [surface.weight for surface in surfaces]
    highs = np.array([surface.high for surface in surfaces])
    overlap = np.minimum(along[:, 1], lengths[strong]) - np.maximum(along[:, 0], 0)
    echoes = (
        (masses[weak] < masses[strong])
        & (np.minimum(highs[weak], WALL_HEIGHT) <= highs[strong])
        & (np.sum(directions[weak] * directions[strong], axis=1) > 0.7)
        & (overlap > 0.6 * lengths[weak])
        & (np.abs(off).max(axis=1, initial=0) < 2 * ECHO)
    )
    dropped = set(weak[echoes].tolist())
    return [surface for index, surface in enumerate(surfaces) if index not in dropped]


def _run_lengths(ends: Floats) -> Floats:
    """Give the length of the straight or gently curved run that each surface is part of."""
    first, second = near_pairs(ends[:, 1], ends, JOINT)
    directions = directions_of(ends)
    joined = np.linalg.norm(ends[first, 1] - ends[second, 0], axis=1) < JOINT
    joined &= np.sum(directions[first] * directions[second], axis=1) > BEND
    links = coo_matrix((np.ones(joined.sum()), (first[joined], second[joined])), (len(ends),) * 2)
    run = connected_components(links, directed=False)[1]
    return np.asarray(np.bincount(run, lengths_of(ends))[run], np.float64)


def _standing_runs(
    line: Floats, faces: Floats, votes: Floats, occupancy: Occupancy
) -> Iterator[tuple[Floats, Ints]]:
    """Find the stretches that are neither furniture nor seen through, with the faces on each."""
    length = float(lengths_of(line))
    count = max(1, round(length / STEP))
    direction = (line[1] - line[0]) / length
    along = (np.arange(count) + 0.5) * (length / count)
    spans = (faces - line[0]) @ direction
    covers = (spans[:, :1] <= along) & (along <= spans[:, 1:])
    seen, tall, furniture, weight = votes.T @ covers
    across = np.array([-0.1, 0.0, 0.1])[:, None, None] * left_of(direction)
    passed = occupancy.votes[occupancy.grid.cells(line[0] + along[:, None] * direction + across)]
    standing = (
        (seen >= MIN_TRUST)
        & (passed.min(axis=0) <= 2 * seen + 0.01)
        & (furniture <= np.maximum(2 * tall, 0.2 * weight))
    )
    changes = [0, *(np.flatnonzero(np.diff(standing)) + 1).tolist(), count]
    for first, end in pairwise(changes):
        if standing[first] and (end - first) * length / count >= MIN_LENGTH:
            ends = line[0] + np.outer([first, end], direction) * length / count
            overlaps = covers[:, first:end].sum(axis=1)
            yield ends, np.flatnonzero(overlaps >= min(overlaps.max(), 0.25 / STEP))


def _surface(
    ends: Floats,
    members: Ints,
    evidence: Evidence,
    weights: Floats,
    sigmas: Floats,
    highs: Floats,
    tall_shares: Floats,
) -> Surface:
    faces = [evidence.faces[member] for member in members]
    # The face that saw most speaks for the surface, even if the quality check marked it down.
    extents = [face.length / max(face.quality, 0.01) for face in faces]
    best = int(np.argmax(weights[members] * extents))
    return Surface(
        as_point(ends[0]),
        as_point(ends[1]),
        wallness=0.0,
        low=min(face.low for face in faces),
        high=max(face.high for face in faces),
        stature=float(highs[members].max()),
        tall_share=float(tall_shares[members].mean()),
        sigma=float(sigmas[members[best]]),
        weight=float(weights[members].sum()),
        quality=faces[best].quality,
        verdict=faces[best].verdict,
        scans=tuple(sorted(set(evidence.face_scans[members].tolist()))),
    )
