"""From regions of the raster to polygons that do not overlap."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from comnsense_ros.core.geometry import Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import directions_of, ends_of
from comnsense_ros.server.floor.bounds import ROUGH_TOLERANCE, Bounds, find_bounds
from comnsense_ros.server.floor.grid import CELL
from comnsense_ros.server.floor.outlines import REACH, fit_outline
from comnsense_ros.server.floor.regions import MIN_AREA, Regions
from comnsense_ros.server.floor.sight import Sight
from comnsense_ros.server.floor.surfaces import LIKELY_WALL, Surface
from comnsense_ros.server.floor.tidying import largest_polygon, tidy, without_pinches

MIN_PATH = 0.6  # m walked in a region for it to count as entered
MIN_UNWALKED_AREA = 4.0  # m2, where nobody walked at all
MIN_ENCLOSED = 0.5  # of its outline, likewise
MIN_EDGE = 0.07  # m
LASER_MIN_EDGE = 0.3  # m
BLOCK_AREA = 1.5  # m2: a larger unseen island in a region is no piece of furniture
LASER_BLOCK_AREA = 3.0
_SHARES = np.linspace(0.1, 0.9, 5)[:, None]


@dataclass(frozen=True, eq=False)
class Outline:
    label: int
    polygon: shapely.Polygon


def outline_spaces(regions: Regions, sight: Sight, surfaces: list[Surface]) -> list[Outline]:
    """Only regions that somebody entered become spaces: a glimpse measures no room."""
    labels = regions.labels
    windows = ndimage.find_objects(labels)
    entered = _entered(labels, sight)
    roughs = {label: _rough(labels, label, windows[label - 1], sight) for label in entered}
    faces, wallness = ends_of(surfaces), np.array([surface.wallness for surface in surfaces])
    before = _labels_beside(faces, labels, sight, (0.2, 0.35, 0.6, 0.9))
    behind = _labels_beside(faces, labels, sight, (-0.25, -0.4))
    # A face with the same floor on both sides is a door leaf or a screen, unless it is tall.
    loose = (np.mean((before == behind) & (behind > 0), axis=1) > 0.5) & (wallness < 1)
    loose &= wallness < (LIKELY_WALL if sight.planar else 0.9)
    doors = ends_of(regions.doorways)
    shapes = np.array(list(roughs.values()), dtype=object)
    tree = shapely.STRtree(shapes)
    outlines: dict[int, shapely.Polygon] = {}
    for label, rough in roughs.items():
        own = np.flatnonzero((before == label).any(axis=1) & ~loose)
        left, right = (regions.sides == label).T
        thresholds = np.concatenate([doors[left], doors[right, ::-1]])
        bounds = find_bounds(rough, faces[own], wallness[own], thresholds, sight.planar)
        around = shapely.buffer(shapely.envelope(rough), REACH, join_style="mitre")
        others = [entered[k] for k in np.sort(tree.query(around)) if entered[k] != label]
        foreign = shapely.union_all(shapely.intersection([roughs[k] for k in others], around))
        polygon = largest_polygon(fit_outline(rough, foreign, bounds))
        if polygon.area >= MIN_AREA:
            polygon = tidy(polygon, LASER_MIN_EDGE if sight.planar else MIN_EDGE)
            for other in others:
                if other in outlines and polygon.intersects(outlines[other]):
                    polygon = largest_polygon(polygon.difference(outlines[other]).simplify(0.001))
            polygon = without_pinches(polygon)
        if polygon.area >= MIN_AREA and (len(sight.steps) or _is_enclosed(polygon, bounds)):
            outlines[label] = shapely.orient_polygons(polygon)
    return [Outline(label, polygon) for label, polygon in outlines.items()]


def _entered(labels: Ints, sight: Sight) -> list[int]:
    areas = np.bincount(labels.ravel()) * CELL**2
    paths = np.bincount(labels[sight.walked], minlength=len(areas)) * CELL
    enough = paths >= MIN_PATH if paths.sum() > 3 * MIN_PATH else areas >= MIN_UNWALKED_AREA
    found = np.flatnonzero(enough & (areas >= MIN_AREA / 2))
    return [label for label in found[np.argsort(-areas[found], kind="stable")].tolist() if label]


def _is_enclosed(polygon: shapely.Polygon, bounds: Bounds) -> bool:
    """Where nobody walked, only walls tell a room from floor that was glimpsed through glass."""
    walls = shapely.MultiLineString(bounds.supports.tolist()).buffer(0.1)
    return polygon.exterior.intersection(walls).length > MIN_ENCLOSED * polygon.exterior.length


def _rough(labels: Ints, label: int, window: tuple[slice, slice], sight: Sight) -> shapely.Polygon:
    cells = sight.grid.outline(labels[window] == label, window)
    block = LASER_BLOCK_AREA if sight.planar else BLOCK_AREA
    polygon = largest_polygon(shapely.buffer(cells, CELL / 2, join_style="mitre"))
    blocks = [ring for ring in polygon.interiors if shapely.Polygon(ring).area > block]
    return largest_polygon(shapely.Polygon(polygon.exterior, blocks).simplify(ROUGH_TOLERANCE))


def _labels_beside(faces: Floats, labels: Ints, sight: Sight, offsets: tuple[float, ...]) -> Ints:
    """(faces, spots along each): the first label met going out by these offsets to the left."""
    spots = faces[:, None, 0] * (1 - _SHARES) + faces[:, None, 1] * _SHARES
    steps = left_of(directions_of(faces))[:, None, None] * np.array(offsets)[:, None]
    return sight.grid.first_label(labels, spots[:, :, None] + steps)
