"""A straight line through the building, as one visit saw it."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from comnsense_ros.core.geometry import Bools, Floats, Segment, as_point
from comnsense_ros.core.geometry.segments import (
    directions_of,
    lengths_of,
    near_pairs,
    points_along,
    relative,
)
from comnsense_ros.core.model.report import WALL_HEIGHT
from comnsense_ros.server.changes.visits import PARALLEL, SAME_WALL, STEP, Occasion

DOORWAY = 1.2  # m; a wall goes on past such a gap
FURNITURE_DEPTH = 0.9  # m
SOME = 0.25  # of a line; furniture may hide the rest


class Sighting:
    """Each mask has a value for every point along the line."""

    def __init__(self, line: Segment, visit: Occasion) -> None:
        self.line = line
        self.places = np.arange(STEP / 2, line.length, STEP)
        self.points = line.start + np.outer(self.places, line.direction)
        self.directions = np.broadcast_to(line.direction, self.points.shape)
        point, face = visit.faces_at(self.points, self.directions)
        point, face = point[~visit.is_furniture[face]], face[~visit.is_furniture[face]]

        def where(chosen: ArrayLike) -> Bools:
            return np.isin(np.arange(len(self.places)), point[np.asarray(chosen, bool)])

        facing = directions_of(visit.face_ends[face]) @ line.direction
        left, right = where(facing > 0), where(facing < 0)
        self.seen, self.from_both_sides = left | right, left & right
        self.is_thin = bool(min(left.mean(), right.mean()) > SOME)
        self.free_votes = visit.free_votes(self.points)
        self.gaps = (self.free_votes > 0) & ~self.seen
        self.high = where(visit.is_high[face])
        self.to_the_ceiling = where([visit.faces[k].high >= WALL_HEIGHT for k in face])
        self.scans = np.unique(visit.face_scans[face])


def line_through(own: Occasion, seed: int) -> tuple[Segment, list[int]]:
    """The middle line of the faces that continue one, or stand back to back with it."""
    ends = own.face_ends
    along, off = relative(ends[seed], ends.reshape(-1, 2))
    along, off = along.reshape(-1, 2), off.reshape(-1, 2)
    cosines = directions_of(ends) @ own.faces[seed].direction
    in_line = (np.abs(cosines) > PARALLEL) & (np.abs(off).max(axis=1) < SAME_WALL)
    low, high = along[seed]
    members = np.zeros(len(ends), bool)
    while True:
        near = in_line & (along.max(axis=1) > low - DOORWAY) & (along.min(axis=1) < high + DOORWAY)
        if (near == members).all():
            break
        members, low, high = near, along[near].min(), along[near].max()
    sides = [members & (cosines * side > 0) for side in (1, -1)]
    weights = lengths_of(ends) ** 2
    middle = np.mean(
        [np.average(off[s].mean(axis=1), weights=weights[s]) for s in sides if s.any()]
    )
    face = own.faces[seed]
    start, end = face.start + np.outer([low, high], face.direction) + middle * face.normal
    return Segment(as_point(start), as_point(end)), np.flatnonzero(members).tolist()


def lasting_crossings(line: Segment, visit: Occasion, other: Occasion) -> Floats:
    """How far along the line it meets faces of one visit that the other saw too."""
    ends = visit.face_ends[near_pairs(line.ends[None], visit.face_ends, FURNITURE_DEPTH)[1]]
    along, off = (v.reshape(-1, 2) for v in relative(line.ends, ends.reshape(-1, 2)))
    across = np.abs(directions_of(ends) @ line.direction) < 0.8
    reaches = (off.min(axis=1) < FURNITURE_DEPTH) & (off.max(axis=1) > -FURNITURE_DEPTH)
    chosen = across & reaches & (lengths_of(ends) > FURNITURE_DEPTH)
    ends, along, off = ends[chosen], along[chosen], off[chosen]
    points, faces = points_along(ends, STEP)
    lasting = other.is_solid(points, directions_of(ends)[faces])
    gone = ~lasting & (other.free_votes(points) > 0)
    stays, goes, whole = (np.bincount(faces, mask, len(ends)) for mask in (lasting, gone, None))
    places: Floats = along[:, 0] + np.diff(along)[:, 0] * off[:, 0] / (off[:, 0] - off[:, 1])
    return places[(stays > SOME * whole) & (goes < SOME * whole)]
