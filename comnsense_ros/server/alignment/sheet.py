"""What was seen on one storey, as a rigid drawing that can be laid over others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import cKDTree

from comnsense_ros.core.geometry import Bools, Floats, Pose2, Segment
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.report import OpeningKind, Report
from comnsense_ros.server.alignment.landmarks import Landmarks, find_landmarks
from comnsense_ros.server.alignment.plane import Points, as_points, cut, move, oriented
from comnsense_ros.server.alignment.pose_graph import Poses

SPACING = 0.25  # m between samples
NORMAL_LEVER = 2.0
SAME_STOREY = 1.2  # m
CLEARANCE = 0.12  # m inside the free floor's coarse outline, where surely nothing stands
WALL_HEIGHT = 1.3  # m; rays pass over what is lower
WIDEST_FURNISHING = 1.6  # m, of what is tall and stands in the free floor
_SCRAP_LENGTHS = (0.3, 0.9)  # m
_JAMB_MARGIN = 0.2  # m
_DOORWAY_DEPTH = 0.25  # m


class Samples(NamedTuple):
    points: Points
    normals: Points
    lengths: Floats
    solid: Bools
    salience: Floats
    """From 0 to 1: how surely another scan would find it. Scraps come and go."""


@dataclass(frozen=True, eq=False)
class Sheet:
    faces: Points
    """(n, 2) ends."""
    solid: Bools
    """Which faces bound the free floor. The others are furnishings."""
    doors: Points
    """(m, 2) ends."""
    clear: shapely.Geometry
    planar: bool
    merged: bool = False

    @property
    def walls(self) -> Bools:
        """The solid faces that are too long for a door leaf or a person."""
        long: Bools = np.abs(self.faces[:, 1] - self.faces[:, 0]) > WIDEST_FURNISHING
        return self.solid & long

    @cached_property
    def samples(self) -> Samples:
        starts, ends = self.faces.T
        owners, points, lengths = cut(starts, ends, SPACING)
        normals = (1j * (ends - starts) / np.abs(ends - starts))[owners]
        salience = np.interp(np.abs(ends - starts), _SCRAP_LENGTHS, (0.1, 1.0))
        samples = Samples(points, normals, lengths, self.solid[owners], salience[owners])
        return _once_each(samples) if self.merged else samples

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(oriented(self.samples.points, self.samples.normals, NORMAL_LEVER))

    @cached_property
    def landmarks(self) -> Landmarks:
        return find_landmarks(self.faces, self.doors)

    @cached_property
    def corners(self) -> Points:
        """Of a box around the faces."""
        ends = self.faces if self.faces.size else np.zeros(1, complex)
        xs, ys = (ends.real.min(), ends.real.max()), (ends.imag.min(), ends.imag.max())
        return np.array([complex(x, y) for x in xs for y in ys])

    def is_clear(self, points: Points) -> Bools:
        shapely.prepare(self.clear)
        inside: Bools = shapely.contains_xy(self.clear, points.real, points.imag)
        return inside


@dataclass(frozen=True, eq=False)
class Laid:
    """A sheet at a pose and a floor height."""

    sheet: Sheet
    pose: Pose2
    z: float

    def moved(self, pose: Pose2, rise: float = 0.0) -> Laid:
        return replace(self, pose=pose @ self.pose, z=self.z + rise)

    @cached_property
    def bounds(self) -> Floats:
        """West, south, east, north and height."""
        box = move(self.pose, self.sheet.corners)
        return np.array([box.real.min(), box.imag.min(), box.real.max(), box.imag.max(), self.z])


def overlaps(bounds: Floats, others: Floats, margin: float = 0.5) -> Floats:
    """The area that a box shares with each of (n, 5) others on its storey."""
    sides = np.minimum(bounds[2:4], others[:, 2:4]) - np.maximum(bounds[:2], others[:, :2]) + margin
    areas: Floats = sides.clip(0).prod(axis=1) * (np.abs(others[:, 4] - bounds[4]) < SAME_STOREY)
    return areas


def sheet_of(report: Report) -> Sheet:
    faces, doors = _ends(report.faces), _ends(report.openings)
    is_open = np.array([gap.kind != OpeningKind.CLOSED for gap in report.openings], bool)
    clear = _clear(report.free, doors[is_open])
    shapely.prepare(clear)
    # The outline of the free floor closes over thin things, such as door leaves and screens.
    probes = faces[:, :1] + np.diff(faces) * np.array([0.2, 0.5, 0.8])
    stands_free = shapely.contains_xy(clear, probes.real, probes.imag).sum(axis=1) >= 2
    if not report.planar:
        stands_free &= np.abs(faces[:, 1] - faces[:, 0]) < WIDEST_FURNISHING
    tall = [
        report.planar or (face.high > WALL_HEIGHT and not face.overlooked) for face in report.faces
    ]
    return Sheet(faces, np.array(tall, bool) & ~stands_free, doors, clear, report.planar)


def _ends(segments: Sequence[Segment]) -> Points:
    return as_points(ends_of(segments))


def _clear(rings: Sequence[Floats], open_doors: Points) -> shapely.Geometry:
    shapes = np.array([shapely.Polygon(ring) for ring in rings], object)
    is_outline = shapely.is_ccw(shapely.get_exterior_ring(shapes))
    margins = np.where(is_outline, -CLEARANCE, CLEARANCE)
    shapes = shapely.buffer(shapes, margins, join_style="mitre")
    clear = shapely.union_all([*shapes[is_outline], *_doorways(open_doors)])
    if is_outline.all():
        return clear
    return shapely.difference(clear, shapely.union_all(shapes[~is_outline]))


def _doorways(doors: Points) -> list[shapely.Geometry]:
    """In a hallway they are all that tells one stretch from the next."""
    starts, ends = doors[np.abs(doors[:, 1] - doors[:, 0]) > 2.5 * _JAMB_MARGIN].T
    along = (ends - starts) / np.abs(ends - starts)
    first, last = starts + _JAMB_MARGIN * along, ends - _JAMB_MARGIN * along
    out = 1j * _DOORWAY_DEPTH * along
    boxes = np.column_stack([first - out, last - out, last + out, first + out])
    return [shapely.Polygon(box) for box in np.stack([boxes.real, boxes.imag], axis=-1)]


def merge(scans: Sequence[Laid]) -> list[Laid]:
    """One sheet for each storey that the scans lie on."""
    heights = np.array([scan.z for scan in scans])
    left = np.arange(len(scans))
    storeys = []
    while len(left):
        ordered = np.sort(heights[left])
        crowd = np.searchsorted(ordered, ordered + 0.2) - np.searchsorted(ordered, ordered - 0.2)
        here = np.abs(heights[left] - ordered[crowd.argmax()]) < SAME_STOREY
        sheet = _merged([scans[index] for index in left[here]])
        storeys.append(Laid(sheet, Pose2(), float(np.median(heights[left[here]]))))
        left = left[~here]
    return storeys


def _merged(scans: Sequence[Laid]) -> Sheet:
    clear = np.array([scan.sheet.clear for scan in scans], object)
    corners, owners = shapely.get_coordinates(clear, return_index=True)
    laid = Poses.of([scan.pose for scan in scans]).outward(owners, as_points(corners))
    clear = shapely.set_coordinates(clear, np.column_stack([laid.real, laid.imag]))
    spoilt = ~shapely.is_valid(clear)  # by rounding, where a ring touched itself
    clear[spoilt] = shapely.buffer(clear[spoilt], 0.0)
    return Sheet(
        np.concatenate([move(scan.pose, scan.sheet.faces) for scan in scans]),
        np.concatenate([scan.sheet.solid for scan in scans]),
        np.concatenate([move(scan.pose, scan.sheet.doors) for scan in scans]),
        shapely.union_all(clear),
        all(scan.sheet.planar for scan in scans),
        merged=True,
    )


def _once_each(samples: Samples) -> Samples:
    """A wall that several scans saw counts once."""
    if not len(samples.points):
        return samples
    tree = cKDTree(oriented(samples.points, samples.normals, NORMAL_LEVER))
    crowd = tree.query_ball_point(tree.data, SPACING * 0.6, return_length=True)
    return samples._replace(lengths=samples.lengths / crowd)
