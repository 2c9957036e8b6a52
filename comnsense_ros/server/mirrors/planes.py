"""Planes that may hold a mirror: each lies halfway between a face and its possible image."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Ints, Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import directions_of, extended, lengths_of, lines_of
from comnsense_ros.core.model.report import OpeningKind
from comnsense_ros.server.mirrors.sightings import StoreySightings, local

PARALLEL = math.cos(math.radians(4))
DEPTHS = (0.4, 10.0)  # m between a mirror and a face that it shows
SAME_PLANE = 0.04  # m
SAME_DEPTH = 0.2  # m
SHORTEST_IMAGE = 1.0  # m
UNVISITED = 1.5  # m
FRAME = 0.3  # m
REACH = 6.0  # m to each side of an image, within which its mirror is looked for


def count_depths(depths: Floats) -> int:
    """It counts the distinct distances from a plane."""
    return int(np.sum(np.diff(np.sort(depths), prepend=-np.inf) > SAME_DEPTH))


def is_framed(sightings: StoreySightings, pane: Segment) -> bool:
    """A wall runs on from the pane, in its very plane."""
    near = sightings.face_tree.query(lines_of(pane.ends)[0], "dwithin", 0.3)
    near = near[sightings.normals[near] @ pane.normal > PARALLEL]
    offsets = local(pane, sightings.faces[near].mean(axis=1))[:, 1]
    lengths = lengths_of(sightings.faces[near])
    flush = np.abs(offsets) < 3 * SAME_PLANE
    return bool(
        lengths[flush].sum() > 0.5
        and abs(np.average(offsets[flush], weights=lengths[flush])) < 0.75 * SAME_PLANE
    )


def candidate_planes(sightings: StoreySightings, scan: int) -> Iterator[Segment]:
    """Each has the sensor on its left. It is a wall's own, or lies halfway between faces."""
    placed = sightings.scans[scan]
    for opening in placed.report.openings:
        ends = placed.pose.apply(opening.ends[None])
        if opening.kind is not OpeningKind.CLOSED and not sightings.is_crossed(ends[0]):
            start, end = extended(ends, FRAME)[0]
            yield Segment(as_point(start), as_point(end))
    yield from _past_wall_ends(sightings, scan)
    images, sources, depths = _pairs(sightings, scan)
    normals, middles = sightings.normals[images], sightings.faces[images].mean(axis=1)
    spots = middles + normals * depths[:, None]
    offsets = np.einsum("ik,ijk->ij", normals, spots[None] - spots[:, None])
    agreeing = (np.abs(offsets) < SAME_PLANE) & (normals @ normals.T > PARALLEL)
    weights = np.minimum(*lengths_of(sightings.faces[np.stack([images, sources])]))
    left = np.ones(len(images), dtype=bool)
    for seed in np.argsort(-(agreeing @ weights), kind="stable"):
        if left[seed]:
            members = np.flatnonzero(agreeing[seed])
            left[members] = False
            if lengths_of(sightings.faces[np.unique(images[members])]).sum() < SHORTEST_IMAGE:
                continue
            facing = weights[members] ** 2 @ (
                normals[members] - sightings.normals[sources[members]]
            )
            along = -left_of(facing / np.hypot(*facing))
            middle = np.average(spots[members], axis=0, weights=weights[members])
            plane = Segment(as_point(middle - REACH * along), as_point(middle + REACH * along))
            yield plane


def _past_wall_ends(sightings: StoreySightings, scan: int) -> Iterator[Segment]:
    """A mirror in a corner makes no opening, but the scan saw past a wall to where nobody went."""
    faces = sightings.faces[sightings.face_scans == scan]
    faces = faces[lengths_of(faces) >= SHORTEST_IMAGE]
    normals = np.repeat(left_of(directions_of(faces)), 2, axis=0)
    spots = extended(faces, FRAME).reshape(-1, 2)
    ways = spots + np.array([FRAME, 0, -FRAME, -UNVISITED / 2])[:, None, None] * normals
    is_open = np.all(shapely.contains_xy(sightings.floor(scan), *ways.T), axis=1)
    is_open &= sightings.distance_to_walks(spots - UNVISITED * normals) > UNVISITED
    for spot, normal in zip(spots[is_open], normals[is_open], strict=True):
        start, end = spot + np.outer([1, -1], left_of(normal)) * REACH
        yield Segment(as_point(start), as_point(end))


def _pairs(sightings: StoreySightings, scan: int) -> tuple[Ints, Ints, Floats]:
    """It pairs the scan's faces with those opposite, where nobody passed the plane between."""
    images = np.flatnonzero(sightings.face_scans == scan)
    middles, normals = sightings.faces[images].mean(axis=1), sightings.normals[images]
    beams = lines_of(np.stack([middles, middles + normals * 2 * DEPTHS[1]], axis=1))
    image, sources = sightings.face_tree.query(beams, "intersects")
    facing = -np.sum(normals[image] * sightings.normals[sources], axis=1)
    image, sources, facing = (each[facing > PARALLEL] for each in (image, sources, facing))
    apart = np.sum((middles[image] - sightings.faces[sources, 0]) * sightings.normals[sources], 1)
    depths = apart / facing / 2

    eyes = sightings.eyes[scan] - middles[:, None]
    before, beside = (np.einsum("ijk,ik->ij", eyes, axes) for axes in (normals, left_of(normals)))
    before, beside = before[image] / depths[:, None], np.abs(beside[image])
    viewed = ((before > 1) & (before < 2) & (beside < REACH)).any(axis=1)
    kept = viewed & (depths > DEPTHS[0])
    image, sources, depths = image[kept], sources[kept], depths[kept]
    # Somebody who came as near to a face as the plane is, saw the face itself.
    kept = sightings.least_ranges[images[image]] > depths
    image, sources, depths = image[kept], sources[kept], depths[kept]
    # Many scans may have seen one face, and it pairs once.
    kept = np.unique(image + 1j * np.rint(2 * depths / SAME_PLANE), return_index=True)[1]
    return images[image[kept]], sources[kept], depths[kept]
