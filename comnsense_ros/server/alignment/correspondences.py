"""Stretches of face that two local maps share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.alignment.plane import Points, dot
from comnsense_ros.server.alignment.pose_graph import Constraints
from comnsense_ros.server.alignment.submap import SAME_STOREY, Neighbourhood

WALL_SIGMA = 0.03  # m, of a metre of wall
_STIFFNESS = np.array([1.0, 0.4, 0.3]) / WALL_SIGMA**2  # by kind
_PARALLEL = 0.96  # cosine
_GAUSS_POINTS = np.array([-0.5, 0.5]) / 3**0.5


class Correspondences(NamedTuple):
    mine: Ints
    theirs: Ints
    starts: Floats
    stops: Floats
    """A stretch runs between these shares of my face's length."""


def correspondences(mine: Neighbourhood, theirs: Neighbourhood, gate: float) -> Correspondences:
    """Two faces correspond where they face one way and lie within `gate` of each other."""
    rows = _overlaps(mine.ends, mine.layers, theirs.ends, theirs.layers, gate).T
    return Correspondences(rows[0].astype(np.intp), rows[1].astype(np.intp), rows[2], rows[3])


def constraints(mine: Neighbourhood, theirs: Neighbourhood, gate: float) -> Constraints:
    """Each correspondence should meet at two points. Each side's nodes are its submaps."""
    own, other, starts, stops = correspondences(mine, theirs, gate)
    # However many scans saw a face, it knows its own place only so well.
    shares = (stops - starts) / np.maximum(np.bincount(own, stops - starts), 1.0)[own]
    spans = mine.ends[own, 1] - mine.ends[own, 0]
    stiffness = np.minimum(
        _STIFFNESS[mine.faces.kinds[own]] * mine.faces.salience[own],
        _STIFFNESS[theirs.faces.kinds[other]] * theirs.faces.salience[other],
    )
    at = (starts + stops)[:, None] / 2 + (stops - starts)[:, None] * _GAUSS_POINTS
    points = (mine.ends[own, :1] + at * spans[:, None]).ravel()
    first, second, other = (
        mine.owners[own].repeat(2),
        theirs.owners[other].repeat(2),
        other.repeat(2),
    )
    normals = 1j * (theirs.ends[other, 1] - theirs.ends[other, 0])
    normals /= np.abs(normals)
    feet = points - normals * dot(points - theirs.ends[other, 0], normals)
    return Constraints(
        first,
        second,
        mine.poses.undo(points, first),
        theirs.poses.undo(feet, second),
        normals / theirs.poses.headings[second],
        (stiffness * shares * np.abs(spans) / 2).repeat(2),
        np.full(len(points), gate / 2),
    )


@compiled("c16[:,:] f8[:] c16[:,:] f8[:] f8")
def _overlaps(
    mine: Points, my_layers: Floats, theirs: Points, their_layers: Floats, gate: float
) -> Floats:
    spans = theirs[:, 1] - theirs[:, 0]
    lengths = np.abs(spans)
    back = np.conj(spans) / lengths
    rows = []
    for i in range(len(mine)):
        span = mine[i, 1] - mine[i, 0]
        least = _PARALLEL * abs(span)
        for j in range(len(theirs)):
            step = span * back[j]
            if step.real < least or abs(my_layers[i] - their_layers[j]) > SAME_STOREY:
                continue
            start = (mine[i, 0] - theirs[j, 0]) * back[j]
            slope = step.imag if abs(step.imag) > 1e-12 else 1e-12
            enters, leaves = (-gate - start.imag) / slope, (gate - start.imag) / slope
            low = max(0.0, -start.real / step.real, min(enters, leaves))
            high = min(1.0, (lengths[j] - start.real) / step.real, max(enters, leaves))
            if high > low:
                rows.append((float(i), float(j), low, high))
    found = np.empty((len(rows), 4))
    for index, row in enumerate(rows):
        found[index, 0], found[index, 1], found[index, 2], found[index, 3] = row
    return found
