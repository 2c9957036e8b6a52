"""Taking what a mirror showed out of the scans that looked into it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient

from comnsense_ros.core.geometry import Floats, Segment, as_point, left_of, moved
from comnsense_ros.core.geometry.segments import ends_of, extended, lines_of
from comnsense_ros.core.model.report import Face, PlacedScan
from comnsense_ros.server.mirrors.panes import Mirror
from comnsense_ros.server.mirrors.sightings import (
    SAMPLE_SPACING,
    StoreySightings,
    floor_of,
    local,
    reflected,
)

SIGHT = 12.0  # m
RAYS = 240
MARGIN = 0.3  # m around a view, which takes in the faces that bound it
MIRROR_HEIGHT = 2.0  # m
MIRROR_SIGMA = 0.02  # m
SHORTEST_PIECE = 0.3  # m of a face
SMALLEST_FLOOR = 0.5  # m2


def without_ghosts(
    scans: list[PlacedScan], mirror: Mirror, sightings: StoreySightings
) -> list[PlacedScan]:
    """A ghost lies in the image of what the mirror faces, where the scan had no direct view."""
    near = sightings.face_tree.query(lines_of(mirror.ends)[0], "dwithin", SIGHT)
    near = near[sightings.opaque[near]]
    spots = np.linspace(mirror.start, mirror.end, 2 + round(mirror.length / 0.3)) + (
        0.05 * mirror.normal
    )
    corners = np.array([(0, 0), (0, -1), (1, -1), (1, 0)]) * (2 * SIGHT + mirror.length)
    corners -= (SIGHT, 0.05)
    behind = shapely.Polygon(mirror.start + corners @ [mirror.direction, mirror.normal])
    faced = _view(
        spots, np.concatenate([sightings.faces[near], extended(mirror.ends[None], SIGHT)])
    )
    image = shapely.transform(faced, lambda points: reflected(mirror, points).astype(np.float64))
    zone = image.buffer(MARGIN, quad_segs=2) & behind

    cleaned = list(scans)
    for index in mirror.scans:
        eyes = sightings.eyes[index]
        walls = np.concatenate([sightings.faces[near], extended(mirror.ends[None], 1.0)])
        direct = _view(eyes[local(mirror, eyes)[:, 1] < 0], walls) & sightings.floor(index)
        cleaned[index] = _cleaned(scans[index], mirror, zone - direct.buffer(MARGIN, quad_segs=2))
    return cleaned


def _view(eyes: Floats, walls: Floats) -> BaseGeometry:
    """This is the floor that any of the eyes sees."""
    angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
    rays, spans = np.column_stack([np.cos(angles), np.sin(angles)]), walls[:, 1] - walls[:, 0]
    slant = rays @ left_of(spans).T
    slant[slant == 0] = 1e-12
    views = []
    for eye in eyes:
        offsets = walls[:, 0] - eye
        ranges = np.sum(offsets * left_of(spans), axis=1) / slant
        shares = left_of(rays) @ offsets.T / slant
        ranges[(ranges <= 0) | (shares < 0) | (shares > 1)] = SIGHT
        views.append(shapely.Polygon(eye + rays * ranges.min(axis=1, initial=SIGHT)[:, None]))
    return shapely.union_all([shapely.Polygon(), *(view.buffer(0) for view in views)])


def _cleaned(scan: PlacedScan, mirror: Mirror, zone: BaseGeometry) -> PlacedScan:
    report, to_scan = scan.report, scan.pose.inverse()
    floor = shapely.transform(floor_of(scan) - zone, to_scan.apply)
    zone, pane = shapely.transform(zone, to_scan.apply), moved(mirror, to_scan)
    height = 0.0 if report.planar else MIRROR_HEIGHT
    glass = Face(
        pane.start, pane.end, 0.0, height, round(pane.length / SAMPLE_SPACING) * 10, MIRROR_SIGMA
    )
    openings = shapely.points(ends_of(report.openings).mean(axis=1))
    false = shapely.intersects(zone | lines_of(pane.ends)[0].buffer(MARGIN), openings)
    changes: dict[str, Any] = {
        "faces": (*(piece for face in report.faces for piece in _outside(face, zone)), glass),
        "openings": tuple(one for one, out in zip(report.openings, false, strict=True) if not out),
        "free": tuple(
            shapely.get_coordinates(ring)[:-1]
            for part in shapely.get_parts(floor)
            if part.area >= SMALLEST_FLOOR
            for ring in shapely.get_rings(orient(part))
        ),
        "obstacles": report.obstacles[~shapely.contains_xy(zone, *report.obstacles.T)],
        "ceiling": report.ceiling[~shapely.contains_xy(zone, *report.ceiling[:, :2].T)],
    }
    return replace(scan, report=replace(report, **changes))


def _outside(face: Face, zone: BaseGeometry) -> list[Face]:
    pieces = shapely.get_parts(lines_of(face.ends)[0] - zone)
    spans = (
        Segment(*(as_point(end) for end in shapely.get_coordinates(piece)[[0, -1]]))
        for piece in pieces
        if piece.length >= min(SHORTEST_PIECE, face.length - 1e-6)
    )
    return [replace(face, start=span.start, end=span.end) for span in spans]
