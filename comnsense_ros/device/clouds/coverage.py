"""Where a tile's walls are well covered, thin, missing or doubled."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Floats, Segment, as_point, moved
from comnsense_ros.core.geometry.segments import ends_of, points_along, ring_edges
from comnsense_ros.core.model.surfels import CloudTile
from comnsense_ros.device.clouds.evidence import read_cloud_tile
from comnsense_ros.device.clouds.volume import Volume
from comnsense_ros.quality.coverage import Coverage, WallStretch

_STRETCH = 0.6  # m
_PATCH = 0.2  # m; a well covered wall has a point in most squares this wide
_WELL, _BARELY = 0.7, 0.1  # of the squares
_ON_WALL, _BESIDE_WALL = 0.09, 0.25  # m
_DOUBLED = 0.35  # of the points near a wall, lying beside it
_BAND = (0.45, 0.95)  # of the height seen, up to that of a low ceiling; furniture hides the rest
_LOW_CEILING = 2.3  # m
_BOUNDED = 0.5  # m from the floor's edge to what ends it


def wall_coverage(tile: CloudTile) -> list[WallStretch]:
    """The coverage of a tile's walls, in the cloud's frame."""
    if len(tile.flight):
        return []
    found, volume = read_cloud_tile(tile), Volume(tile)
    points = tile.surfels.centres[~tile.surfels.is_level]
    tops = np.minimum(volume.top_at(points), _LOW_CEILING)
    points = points[(points[:, 2] > _BAND[0] * tops) & (points[:, 2] < _BAND[1] * tops)]
    tree = KDTree(points[:, :2])
    floor = shapely.MultiPolygon([shapely.Polygon(ring) for ring in found.free])
    holes = shapely.MultiLineString(list(ends_of(found.openings)))
    stretches = [
        WallStretch(piece.start, piece.end, coverage)
        for face in found.faces
        if not face.overlooked and face.length > _STRETCH
        for piece in _pieces(face)
        if not holes.dwithin(shapely.Point(piece.middle), _BESIDE_WALL)
        for near in [points[tree.query_ball_point(piece.middle, _STRETCH)]]
        for coverage in [_judged(piece, near, float(volume.top_at(piece.middle)), floor)]
    ]
    ends = ends_of([*found.faces, *found.openings])
    bounds = KDTree(np.r_[points[:, :2], points_along(ends, _PATCH)[0], tile.void])
    stretches += [
        WallStretch(piece.start, piece.end, "missing")
        for ring in found.free
        for start, end in ring_edges(ring)
        for piece in _pieces(Segment(as_point(start), as_point(end)))
        if np.abs(piece.middle).max() < tile.half_side and bounds.query(piece.middle)[0] > _BOUNDED
    ]
    return [moved(stretch, tile.pose) for stretch in stretches]


def _pieces(segment: Segment) -> Iterator[Segment]:
    cuts = np.linspace(segment.start, segment.end, math.ceil(segment.length / _STRETCH) + 1)
    return (Segment(as_point(start), as_point(end)) for start, end in pairwise(cuts))


def _judged(piece: Segment, points: Floats, top: float, floor: shapely.MultiPolygon) -> Coverage:
    along, off = ((points[:, :2] - piece.start) @ axis for axis in (piece.direction, piece.normal))
    # With floor behind it, a second sheet is the wall's other face.
    behind = shapely.Point(piece.middle - 0.6 * piece.normal)
    depth = _ON_WALL if any(part.contains(behind) for part in floor.geoms) else _BESIDE_WALL
    near = (along > 0) & (along < piece.length) & (off > -depth) & (off < _BESIDE_WALL)
    band = np.multiply(_BAND, min(max(top, 0.8), _LOW_CEILING))
    squares = max(round(piece.length / _PATCH), 1), max(round(np.ptp(band) / _PATCH), 1)
    counts = np.histogram2d(along[near], points[near, 2], squares, [(0, piece.length), band])[0]
    if (share := np.mean(counts > 0)) < _WELL:
        return "thin" if share > _BARELY else "missing"
    offsets = np.abs(
        off[near] - np.median(off[near][np.abs(off[near]) <= np.abs(off[near]).mean()])
    )
    return "doubled" if np.mean(offsets > _ON_WALL) > _DOUBLED else "good"
