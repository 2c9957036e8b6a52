"""Surfaces that stand in one straight line."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    neighbour_lists,
)
from comnsense_ros.server.floor.evidence.fusion import LineFit
from comnsense_ros.server.floor.evidence.surfaces import Surface

MAX_GAP = 3.5  # m between two pieces of one wall
NEIGHBOURHOOD = 4.0  # m within which walls tend to be square to each other


@dataclass(frozen=True, eq=False)
class Collinear:
    members: Ints
    pieces: Floats
    """The members' ends, moved onto the line."""
    span: Floats
    square: bool
    """It is about parallel or square to the long walls near it."""

    @cached_property
    def seen(self) -> float:
        return float(lengths_of(self.pieces).sum())


def group_collinear(surfaces: list[Surface]) -> Iterator[Collinear]:
    """Each line grows from the longest and surest surface that is left."""
    ends = ends_of(surfaces)
    directions = directions_of(ends)
    masses = lengths_of(ends) ** 2 * np.array([surface.wallness for surface in surfaces]) + 1e-9
    tolerances = np.array([surface.tolerance for surface in surfaces])
    axes = local_axes(ends, ends)
    neighbours = neighbour_lists(ends, ends, MAX_GAP)
    waiting = np.ones(len(ends), bool)
    for seed in np.argsort(-masses, kind="stable"):
        if not waiting[seed]:
            continue
        fit = LineFit(ends[seed].ravel().tolist(), float(masses[seed]))
        members = joining = np.array([seed])
        while len(joining):
            waiting[joining] = False
            length = float(lengths_of(fit.spanning(ends[members])))
            square = _square(fit, length, axes[seed], tolerances[seed])
            near = np.unique(np.concatenate([neighbours[k] for k in members]))
            near = near[waiting[near] & (directions[near] @ (fit.u, fit.v) > 0.9)]
            off = (ends[near] - (fit.x, fit.y)) @ (-fit.v, fit.u)
            close = np.abs(off.mean(axis=1)) < tolerances[near]
            joining = near[close & (np.abs(off).max(axis=1, initial=0) < 2 * tolerances[near])]
            for k in joining:
                fit.add(ends[k].ravel().tolist(), float(masses[k]))
            members = np.concatenate([members, joining])
        yield Collinear(members, fit.project(ends[members]), fit.spanning(ends[members]), square)


def local_axes(segments: Floats, walls: Floats) -> Floats:
    """Give the angle, up to quarter turns, of the long walls near each segment and most like it."""
    walls = walls[lengths_of(walls) > 1.0]
    segment, wall = near_pairs(segments.mean(axis=1), walls, NEIGHBOURHOOD)
    own, theirs = ((directions_of(one) @ (1, 1j)) ** 4 for one in (segments, walls))
    likeness = np.exp(3 * np.real(own[segment] * theirs[wall].conj()))
    total = np.full(len(segments), 1e-9, complex)
    np.add.at(total, segment, theirs[wall] * likeness * lengths_of(walls)[wall] ** 2)
    axes: Floats = np.angle(total) / 4
    return axes


def skew_from(axis: Floats, angle: Floats) -> Floats:
    skew: Floats = (angle - axis + math.pi / 4) % (math.pi / 2) - math.pi / 4
    return skew


def _square(fit: LineFit, length: float, axis: Floats, tolerance: float) -> bool:
    """Turn a line onto the axes if its ends hardly move. Say whether it is about square."""
    angle = np.arctan2(fit.v, fit.u)
    skew = float(skew_from(axis, angle))
    if abs(skew) * length / 2 < tolerance * (1.0 if length < 1.5 else 0.4):
        fit.u, fit.v = math.cos(angle - skew), math.sin(angle - skew)
        return abs(skew) < 0.35
    return abs(skew) < 0.06 or length > 2.5
