"""The straight lines that may bound one region."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    extended,
    lengths_of,
    main_direction,
    near_pairs,
    relative,
    ring_edges,
)
from comnsense_ros.server.floor.fusion import LineFit

IN_LINE = 0.05  # m
LASER_IN_LINE = 0.12  # m
EXTENSION = (1.0, 6.0)  # m past the faces: for the shortest, and for those of 2 m
DOOR_WALL_DEPTH = 0.35  # m from a doorway's middle to the wall face that it pierces
ROUGH_TOLERANCE = 0.25  # m


@dataclass(frozen=True, eq=False)
class Bounds:
    """Every segment has the region on its left."""

    lines: Floats
    """(n, 2, 2), reaching past what was seen of them."""
    supports: Floats
    """(m, 2, 2): the stretches of those lines that are known to bound the region."""
    strengths: Floats


def find_bounds(
    rough: shapely.Polygon, faces: Floats, wallness: Floats, doors: Floats, planar: bool
) -> Bounds:
    """`rough` is the region's simplified raster outline."""
    contour = ring_edges(shapely.get_coordinates(shapely.orient_polygons(rough).exterior)[:-1])
    weights = lengths_of(faces) ** 2 * wallness
    axis = main_direction(
        np.concatenate([faces, contour]), np.concatenate([weights, 0.01 * lengths_of(contour) ** 2])
    )
    tolerance = LASER_IN_LINE if planar else IN_LINE
    lines, supports = _align(faces, weights, axis, tolerance, planar)
    used = np.flatnonzero(np.isfinite(supports[:, 0, 0]))
    # A short face whose top was never seen may be a cupboard, and must not dent the outline.
    strengths = wallness if planar else np.interp(wallness, (0.5, 1.0), (0.03, 1.0))
    thresholds = _thresholds(doors, supports[used])
    guesses = _guesses(contour, np.concatenate([supports[used], thresholds]), axis)
    return Bounds(
        lines=np.concatenate([lines, extended(thresholds, 0.6), guesses]),
        supports=np.concatenate([supports[used], thresholds]),
        strengths=np.concatenate([strengths[used], np.ones(len(thresholds))]),
    )


def _skew(u: float, v: float, axis: float) -> float:
    return (math.atan2(v, u) - axis + math.pi / 4) % (math.pi / 2) - math.pi / 4


def _align(
    faces: Floats, weights: Floats, axis: float, tolerance: float, planar: bool
) -> tuple[Floats, Floats]:
    """One line for the faces of each wall, and each face moved onto its line (NaN if unused)."""
    supports = np.full_like(faces, np.nan)
    directions, lengths = directions_of(faces), lengths_of(faces)
    waiting, lines = np.ones(len(faces), bool), []
    for seed in np.argsort(-weights, kind="stable"):
        if not waiting[seed]:
            continue
        fit = LineFit(faces[seed].ravel().tolist(), float(weights[seed]))
        _square(fit, float(lengths[seed]), axis, tolerance)
        off = (faces - (fit.x, fit.y)) @ (-fit.v, fit.u)
        close = np.abs(off).max(axis=1) < 2 * tolerance
        close &= (np.abs(off.mean(axis=1)) < tolerance) & (directions @ (fit.u, fit.v) > 0.9)
        close[seed] = True
        members = np.flatnonzero(waiting & close)
        waiting[members] = False
        for member in members[members != seed]:
            fit.add(faces[member].ravel().tolist(), float(weights[member]))
        span = float(lengths_of(fit.spanning(faces[members])))
        square = _square(fit, span, axis, tolerance)
        seen = float(lengths[members].sum())
        if seen >= ((0.7 if square else 1.6) if planar else (0.0 if square else 0.4)):
            supports[members] = fit.project(faces[members])
            reach = float(np.interp(seen, (0.3, 2.0), EXTENSION)) if square else EXTENSION[0]
            lines.append(extended(fit.spanning(faces[members])[None], reach)[0])
    return np.reshape(lines, (-1, 2, 2)), supports


def _square(fit: LineFit, length: float, axis: float, tolerance: float) -> bool:
    """Turn a line onto the axes if its ends hardly move. Says whether it is about square."""
    skew = _skew(fit.u, fit.v, axis)
    if abs(skew) * length / 2 < tolerance * (1.0 if length < 1.5 else 0.4):
        angle = math.atan2(fit.v, fit.u) - skew
        fit.u, fit.v = math.cos(angle), math.sin(angle)
        return abs(skew) < 0.35
    return abs(skew) < 0.06 or length > 2.5


def _thresholds(doors: Floats, supports: Floats) -> Floats:
    """Each doorway, moved onto the face of its wall on this region's side."""
    thresholds = doors + 0.04 * left_of(directions_of(doors))[:, None]
    door, face = near_pairs(doors, supports, 0.6)
    off = -relative(supports[face], doors[door])[1].mean(axis=1)
    fits = np.sum(directions_of(doors[door]) * directions_of(supports[face]), axis=1) > 0.9
    fits &= (off > -0.15) & (off < DOOR_WALL_DEPTH)
    for pair in np.flatnonzero(fits)[np.argsort(lengths_of(supports[face[fits]]), kind="stable")]:
        wall = supports[face[pair]]
        along = relative(wall, doors[door[pair]])[0]
        thresholds[door[pair]] = wall[0] + along[:, None] * directions_of(wall)
    return thresholds


def _guesses(contour: Floats, supports: Floats, axis: float) -> Floats:
    """Square lines along the stretches of the free floor's edge that no face explains."""
    edge, face = near_pairs(contour.mean(axis=1), supports, 0.3)
    alike = np.sum(directions_of(contour[edge]) * directions_of(supports[face]), axis=1) > 0.7
    bare = lengths_of(contour) > 0.7
    bare[edge[alike]] = False
    guesses = []
    for ends in contour[bare]:
        u, v = directions_of(ends).tolist()
        angle = math.atan2(v, u) - _skew(u, v, axis)
        direction = np.array([math.cos(angle), math.sin(angle)])
        outermost = ends[np.argmin(ends @ left_of(direction))] - 0.1 * left_of(direction)
        guesses.append(outermost + ((ends - outermost) @ direction)[:, None] * direction)
    return extended(np.reshape(guesses, (-1, 2, 2)), 2.0)
