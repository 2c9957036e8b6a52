"""Stretches of face that two local maps share."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints, Points
from comnsense_ros.core.geometry.segments import PARALLEL
from comnsense_ros.server.alignment.pose_graph import Constraints
from comnsense_ros.server.alignment.submap import SAME_STOREY, SPACING, Neighbourhood

WALL_SIGMA = 0.03  # m, of a metre of wall
_STIFFNESS = np.array([1.0, 0.4, 0.3]) / WALL_SIGMA**2  # by kind


Overlap = tuple[int, int, float, float]
"""One of my faces, one of theirs, and the shares of my face's length between which they meet."""


def constraints(mine: Neighbourhood, theirs: Neighbourhood, gate: float) -> Constraints:
    """Two point-to-line constraints for each shared stretch of face, between submaps."""
    my_weights, their_weights = (
        _STIFFNESS[one.faces.kinds] * one.faces.salience for one in (mine, theirs)
    )
    own, other, points, feet, normals, stiffness = _pulls(
        mine.ends, mine.layers, my_weights, theirs.ends, theirs.layers, their_weights, gate
    )
    first, second = mine.owners[own], theirs.owners[other]
    return Constraints(
        first,
        second,
        mine.poses.undo(points, first),
        theirs.poses.undo(feet, second),
        normals / theirs.poses.headings[second],
        stiffness,
        np.full(len(points), gate / 2),
    )


def sightings(mine: Neighbourhood, theirs: Neighbourhood, gate: float) -> Floats:
    """How many of their faces lie on each piece of mine, when those are cut to `SPACING`."""
    return _sightings(mine.ends, mine.layers, theirs.ends, theirs.layers, gate)


@compiled("c16[:,:] f8[:] f8[:] c16[:,:] f8[:] f8[:] f8")
def _pulls(
    mine: Points,
    my_layers: Floats,
    my_weights: Floats,
    theirs: Points,
    their_layers: Floats,
    their_weights: Floats,
    gate: float,
) -> tuple[Ints, Ints, Points, Points, Points, Floats]:
    """At the two Gauss points of each overlap: both faces, the point, its foot and its pull."""
    overlaps, repeats = _overlaps(mine, my_layers, theirs, their_layers, gate), np.zeros(len(mine))
    for i, _, low, high in overlaps:
        repeats[i] += high - low
    faces, stiffness = np.empty((2, 2 * len(overlaps)), np.intp), np.empty(2 * len(overlaps))
    found = np.empty((3, 2 * len(overlaps)), np.complex128)
    for k, (i, j, low, high) in enumerate(overlaps):
        span, normal = mine[i, 1] - mine[i, 0], 1j * (theirs[j, 1] - theirs[j, 0])
        normal /= abs(normal)
        # However many scans saw a face, it knows its own place only so well.
        pull = min(my_weights[i], their_weights[j]) * (high - low) / max(repeats[i], 1) * abs(span)
        for at, side in (2 * k, -1), (2 * k + 1, 1):
            point = mine[i, 0] + span * (low + high + side * (high - low) / 3**0.5) / 2
            foot = point - normal * ((point - theirs[j, 0]) * normal.conjugate()).real
            faces[0, at], faces[1, at], stiffness[at] = i, j, pull / 2
            found[0, at], found[1, at], found[2, at] = point, foot, normal
    return faces[0], faces[1], found[0], found[1], found[2], stiffness


@compiled("c16[:,:] f8[:] c16[:,:] f8[:] f8")
def _sightings(
    mine: Points, my_layers: Floats, theirs: Points, their_layers: Floats, gate: float
) -> Floats:
    firsts = [0]
    for ends in mine:
        firsts.append(firsts[-1] + math.ceil(abs(ends[1] - ends[0]) / SPACING))
    counts = np.zeros(firsts[-1])
    for i, _, low, high in _overlaps(mine, my_layers, theirs, their_layers, gate):
        pieces = firsts[i + 1] - firsts[i]
        for piece in range(int(low * pieces + 0.25), int(high * pieces + 0.75)):
            counts[firsts[i] + piece] += 1
    return counts


@subroutine
def _overlaps(
    mine: Points, my_layers: Floats, theirs: Points, their_layers: Floats, gate: float
) -> list[Overlap]:
    """The pairs of faces that face one way and lie within `gate` of each other."""
    lengths = [abs(ends[1] - ends[0]) for ends in theirs]
    back = [
        (theirs[j, 1] - theirs[j, 0]).conjugate() * (1 / lengths[j]) for j in range(len(theirs))
    ]
    overlaps = []
    for i in range(len(mine)):
        span = mine[i, 1] - mine[i, 0]
        length = abs(span)
        for j in range(len(theirs)):
            step, start = span * back[j], (mine[i, 0] - theirs[j, 0]) * back[j]
            is_apart = (step.real < PARALLEL * length) | (abs(start.imag) > gate + abs(step.imag))
            if is_apart or abs(my_layers[i] - their_layers[j]) > SAME_STOREY:
                continue
            slope = step.imag if abs(step.imag) > 1e-12 else 1e-12
            enters, leaves = (-gate - start.imag) / slope, (gate - start.imag) / slope
            low = max(0.0, -start.real / step.real, min(enters, leaves))
            high = min(1.0, (lengths[j] - start.real) / step.real, max(enters, leaves))
            if high > low:
                overlaps.append((i, j, low, high))
    return overlaps
