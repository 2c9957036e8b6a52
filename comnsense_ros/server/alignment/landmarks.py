"""Corners and doors: points with a direction, so that one match fixes a whole pose."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.server.alignment.plane import Points, as_rows, cross

CORNER_GAP = 1.0  # m by which a face may stop short of its corner, hidden by furniture
SAME_LANDMARK = 0.2  # m
PAIR_SPAN = (0.8, 8.0)  # m
PAIRS_A_LANDMARK = 14
_LEVER = 1.5  # m
_MIN_SINE = 0.4
_NEIGHBOURS = 12


class Landmarks(NamedTuple):
    points: Points
    directions: Points
    is_door: Bools


class LandmarkPairs(NamedTuple):
    places: Points
    """(n, 2): each pair's first point and its direction."""
    shapes: Floats
    """Each row is the second landmark as the first sees it, which no motion changes."""


def find_landmarks(faces: Points, doors: Points) -> Landmarks:
    corners, directions, strengths = _corners(faces)
    spans = doors[:, 1] - doors[:, 0]
    found = Landmarks(
        np.concatenate([corners, doors.mean(axis=1)]),
        np.concatenate([directions, spans / np.abs(spans)]),
        np.arange(len(corners) + len(doors)) >= len(corners),
    )
    if not len(found.points):
        return found
    strengths = np.concatenate([strengths, np.ones(len(doors))])
    ranks = np.append(np.argsort(np.argsort(strengths, kind="stable")), -1)
    tree = cKDTree(as_rows(found.points, found.directions, found.is_door + 0j))
    _, near = tree.query(tree.data, _NEIGHBOURS, distance_upper_bound=SAME_LANDMARK)
    best = ranks[near].max(axis=1) == ranks[:-1]
    return Landmarks(found.points[best], found.directions[best], found.is_door[best])


def _corners(faces: Points) -> tuple[Points, Points, Floats]:
    """A corner is where one face would run into the next. It has the first one's direction."""
    starts, ends = faces.T
    if not len(faces):
        return starts, starts, starts.real
    lengths = np.abs(ends - starts)
    along = (ends - starts) / lengths
    tree = cKDTree(as_rows(starts))
    gaps, near = tree.query(as_rows(ends), _NEIGHBOURS, distance_upper_bound=1.5 * CORNER_GAP)
    first, second = np.nonzero(np.isfinite(gaps))[0], near[np.isfinite(gaps)]
    sines = cross(along[first], along[second])
    bent = np.abs(sines) > _MIN_SINE
    first, second, sines = first[bent], second[bent], sines[bent]
    beyond = cross(starts[second] - ends[first], along[second]) / sines
    before = cross(along[first], starts[second] - ends[first]) / sines
    meet = (np.minimum(beyond, before) > -SAME_LANDMARK) & (np.maximum(beyond, before) < CORNER_GAP)
    strengths = np.minimum(lengths[first], lengths[second])
    return (ends[first] + beyond * along[first])[meet], along[first][meet], strengths[meet]


def pair_up(landmarks: Landmarks) -> LandmarkPairs:
    points, directions, is_door = landmarks
    # Doors also pair among themselves, since a walk past the rooms sees little else.
    doors = np.flatnonzero(is_door)
    first, second = np.unique(
        np.hstack([_neighbours(points), doors[_neighbours(points[doors])]]), axis=1
    )
    shapes = as_rows(
        (points[second] - points[first]) / directions[first],
        _LEVER * directions[second] / directions[first],
        is_door[first] + 1j * is_door[second],
    )
    return LandmarkPairs(np.column_stack([points[first], directions[first]]), shapes)


def _neighbours(points: Points) -> Ints:
    tree = cKDTree(as_rows(points))
    spans, near = tree.query(tree.data, PAIRS_A_LANDMARK, distance_upper_bound=PAIR_SPAN[1])
    usable = np.isfinite(spans) & (spans > PAIR_SPAN[0])
    return np.array([np.nonzero(usable)[0], near[usable]])
