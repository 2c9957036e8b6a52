"""What a storey's scans saw and where from, indexed for the search for mirrors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Bools, Floats, Ints, Segment, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    lines_of,
    points_along,
    ranks,
)
from comnsense_ros.core.model.report import PlacedScan

SAMPLE_SPACING = 0.1  # m
EYE_SPACING = 0.5  # m
MOST_VIEWERS = 40
SAME_PLACE = 0.5  # m
MOST_REPEATS = 3
EYE_HEIGHT = 1.5  # m; a camera sees past a face that ends below this, or begins above


def local(pane: Segment, points: Floats) -> Floats:
    """It gives (..., 2) points as distances along a pane and before it."""
    x, y = pane.direction
    coordinates: Floats = (points - pane.start) @ np.array([[x, -y], [y, x]])
    return coordinates


def reflected(pane: Segment, points: Floats) -> Floats:
    images: Floats = points - 2 * local(pane, points)[..., 1:] * pane.normal
    return images


def one_a_cell(points: Floats, cell: float) -> Ints:
    return np.unique(np.rint(points / cell) @ [1, 1j], return_index=True)[1]


def floor_of(scan: PlacedScan) -> BaseGeometry:
    rings = [
        shapely.LinearRing(scan.pose.apply(ring)) for ring in scan.report.free if len(ring) > 2
    ]
    areas: tuple[list[BaseGeometry], ...] = ([], [])
    for ring in rings:
        areas[not ring.is_ccw].append(shapely.Polygon(ring).buffer(0))
    return shapely.union_all(areas[0]).difference(shapely.union_all(areas[1]))


def _hits(scan: PlacedScan, faces: Floats) -> Floats:
    """Each row holds a point on a face and its normal, or an obstacle and zeros."""
    points, owners = points_along(faces, SAMPLE_SPACING)
    on_faces = np.hstack([points, left_of(directions_of(faces))[owners]])
    obstacles = np.pad(scan.pose.apply(scan.report.obstacles), ((0, 0), (0, 2)))
    return np.concatenate([on_faces, obstacles])


def _without_repeats(faces: Floats) -> Ints:
    """It keeps the longest few of each place and direction, so that a crowd costs no more."""
    order = np.argsort(-lengths_of(faces), kind="stable")
    places = np.rint(np.hstack([faces.mean(axis=1) / SAME_PLACE, directions_of(faces)]))
    groups = np.unique(places[order], axis=0, return_inverse=True)[1].ravel()
    rank = ranks(np.bincount(groups))[1]
    return np.sort(order[np.argsort(groups, kind="stable")][rank < MOST_REPEATS])


class StoreySightings:
    def __init__(self, scans: Sequence[PlacedScan]) -> None:
        self.scans = scans
        ends = [scan.pose.apply(ends_of(scan.report.faces)) for scan in scans]
        self.hits = [_hits(scan, own) for scan, own in zip(scans, ends, strict=True)]
        faces = np.concatenate(ends)
        kept = _without_repeats(faces)
        self.faces: Floats = faces[kept]
        self.face_scans: Ints = np.repeat(np.arange(len(scans)), [len(own) for own in ends])[kept]
        self.normals = left_of(directions_of(self.faces))
        self.opaque: Bools = np.array(
            [
                scan.report.planar or face.low < EYE_HEIGHT < face.high
                for scan in scans
                for face in scan.report.faces
            ]
        )[kept]
        traces = [scan.pose.apply(scan.report.trace) for scan in scans]
        steps = [np.stack([trace[:-1], trace[1:]], axis=1) for trace in traces]
        self._steps = shapely.STRtree(lines_of(np.concatenate(steps)))
        walked = [points_along(own, EYE_SPACING)[0] for own in steps]
        self.eyes = [own[one_a_cell(own, EYE_SPACING)] for own in walked]
        """These are places along each scan's trace."""
        self.face_tree = shapely.STRtree(lines_of(self.faces))
        self._floors: dict[int, BaseGeometry] = {}

    def floor(self, scan: int) -> BaseGeometry:
        if scan not in self._floors:
            self._floors[scan] = floor_of(self.scans[scan])
            shapely.prepare(self._floors[scan])
        return self._floors[scan]

    def is_crossed(self, ends: Floats) -> bool:
        return bool(len(self._steps.query(lines_of(ends)[0], "intersects")))

    @cached_property
    def least_ranges(self) -> Floats:
        """They say from how near each face's middle was seen, by any scan."""
        middles = self.faces.mean(axis=1)
        spots = shapely.points(middles)
        own, other = self.face_tree.query(spots, "dwithin", SAMPLE_SPACING)
        alike = np.sum(self.normals[own] * self.normals[other], axis=1) > 0.9
        own, scans = np.unique([own[alike], self.face_scans[other[alike]]], axis=1)
        walks = np.array([shapely.MultiPoint(eyes) for eyes in self.eyes], dtype=object)
        ranges = np.full(len(middles), np.inf)
        np.fmin.at(ranges, own, shapely.distance(np.asarray(spots)[own], walks[scans]))
        return ranges

    @cached_property
    def _hit_tree(self) -> KDTree:
        """Its last two axes hold the normals, so that the far side of a thin wall is not near."""
        return KDTree(np.concatenate(self.hits) * [1, 1, SAMPLE_SPACING, SAMPLE_SPACING])

    def gaps(self, points: Floats, normals: Floats) -> Floats:
        """It measures to the nearest hit that faces the same way. An obstacle faces every way."""
        places = np.hstack([points, normals * SAMPLE_SPACING])
        distances, nearest = self._hit_tree.query(places)
        unlike = normals.any(axis=1) != self._hit_tree.data[nearest, 2:].any(axis=1)
        gaps: Floats = np.sqrt(np.maximum(distances**2 - unlike * SAMPLE_SPACING**2, 0))
        return gaps

    @cached_property
    def _eye_tree(self) -> tuple[KDTree, Ints]:
        owners = np.repeat(np.arange(len(self.eyes)), [len(own) for own in self.eyes])
        return KDTree(np.concatenate(self.eyes)), owners

    def distance_to_walks(self, points: Floats) -> Floats:
        return np.asarray(self._eye_tree[0].query(points)[0])

    def scans_near(self, point: Floats, distance: float) -> list[int]:
        tree, owners = self._eye_tree
        return [int(scan) for scan in np.unique(owners[tree.query_ball_point(point, distance)])]

    def viewers(self, scan: int, pane: Segment) -> Floats:
        """It returns the scan's eyes that have free floor all the way to some part of the pane."""
        eyes = self.eyes[scan][local(pane, self.eyes[scan])[:, 1] > 0.1]
        eyes = eyes[np.argsort(np.hypot(*(eyes - pane.middle).T))[:MOST_VIEWERS]]
        spots = np.linspace(pane.start, pane.end, 5)[1:-1] + 0.15 * pane.normal
        ways = np.stack(np.broadcast_arrays(eyes[:, None], spots), axis=2)
        clear = shapely.contains(self.floor(scan), shapely.linestrings(ways))
        seeing: Floats = eyes[np.any(clear, axis=1)]
        return seeing
