"""Walls as closed solids, which fill the building's fabric and stand on no floor."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.polygons import closed
from comnsense_ros.core.geometry.segments import lengths_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.bodies import Bodies, middles_of, widened
from comnsense_ros.export.joints import JOINT_REACH

Shapes = NDArray[Any]
HAIR = 5e-4
"""Shapes that come this near are taken to touch."""
CAVITY = 0.3
"""A narrower gap between walls, or between a wall and a floor, is part of the wall."""


@np.errstate(invalid="ignore", divide="ignore")  # GEOS raises these flags at parallel lines
def footprints_of(level: Level, bodies: Bodies) -> Shapes:
    """Each wall's area. They may overlap where walls cross, and one may be empty."""
    walls = _areas(bodies.walls)
    floors = np.array([space.outline for space in level.spaces], dtype=object)
    gaps = np.concatenate([bodies.doors, bodies.openings])
    cores = _areas(widened(bodies.walls, -HAIR, -HAIR))
    middles = middles_of(bodies.walls)

    wall, floor = shapely.STRtree(cores).query(floors, "intersects")[::-1]
    inside = shapely.length(shapely.intersection(shapely.linestrings(middles[wall]), floors[floor]))
    # A wall that runs on through a space stands in it. Any other only juts into it.
    juts = inside < np.maximum(JOINT_REACH, lengths_of(bodies.walls[wall][:, [0, 3]]))
    # A measured wall does not give way to a guess.
    is_guess = np.array([one.status == "inferred" for one in level.walls], dtype=bool)
    is_known = np.array([one.status == "measured" for one in level.spaces], dtype=bool)
    juts &= is_guess[wall] | is_known[floor]
    for index, outline in zip(wall[juts], floors[floor[juts]], strict=True):
        walls[index] -= outline
    doorways = _areas(gaps)
    for gap, index in shapely.STRtree(cores).query(doorways, "intersects").T:
        walls[index] -= doorways[gap]

    grown = _areas(widened(np.concatenate([bodies.walls, gaps]), HAIR, HAIR))
    _fill_cavities(walls, shapely.union_all([*grown, *floors]))
    return walls


def apart(footprints: Shapes, level: Level) -> list[list[Polygon]]:
    """Each wall's parts, with no overlap. A measured wall keeps a crossing, or else the longer."""
    order = sorted(
        range(len(footprints)),
        key=lambda k: (level.walls[k].status != "measured", -level.walls[k].length),
    )
    ranks, left = np.argsort(order), footprints.copy()
    cores = shapely.buffer(footprints, -HAIR / 10, join_style="mitre")
    for first, second in shapely.STRtree(footprints).query(cores, "intersects").T:
        if ranks[first] > ranks[second]:
            left[first] -= footprints[second]
    return [polygons_in(shape) for shape in left]


def merged(shapes: Shapes) -> list[Polygon]:
    """The union, with no cracks along the joints and no whiskers."""
    whole = shapely.union_all(shapely.buffer(shapes, HAIR, join_style="mitre", mitre_limit=2))
    return polygons_in(whole.buffer(-2 * HAIR, join_style="mitre").buffer(HAIR, join_style="mitre"))


def polygons_in(shape: BaseGeometry) -> list[Polygon]:
    """A shape's polygons, without the slivers that set operations leave."""
    parts = shapely.get_parts(shapely.make_valid(shape.simplify(HAIR / 10), method="structure"))
    return [part for part in parts if part.area > HAIR * part.length]


def _areas(corners: Floats) -> Shapes:
    return np.asarray(shapely.make_valid(shapely.polygons(corners), method="structure"))


def _fill_cavities(walls: Shapes, built: BaseGeometry) -> None:
    """Add each narrow cavity to the wall with which it shares most of its edge."""
    tree = shapely.STRtree(walls.copy())
    for cavity in polygons_in(closed(built, CAVITY) - built):
        rim = cavity.buffer(2 * HAIR, join_style="mitre", mitre_limit=2)
        near = tree.query(rim, "intersects")
        shared = shapely.length(shapely.intersection(tree.geometries[near], rim.boundary))
        # The slit along an open boundary lies between floors, and is no wall.
        if shared.sum() > rim.length / 4:
            walls[near[shared.argmax()]] |= rim
