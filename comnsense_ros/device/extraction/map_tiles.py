"""The faces, free floor and obstacles in a tile of an occupancy map."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import contourpy
import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, as_point, left_of
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.model.frames import MapTile, leaning
from comnsense_ros.core.model.report import Face
from comnsense_ros.device.extraction.columns import COUNT, NORMAL_X, NORMAL_Y, RANGE, WEIGHT, X, Y
from comnsense_ros.device.extraction.faces import MIN_LENGTH
from comnsense_ros.device.extraction.findings import Findings
from comnsense_ros.device.extraction.lines import grow_lines
from comnsense_ros.device.extraction.occupancy import CELL, Occupancy

TANGENT_REACH = 0.13  # m along an outline to each side, over which its direction is taken
MAX_GAP = 0.25  # m inside one face
PIXEL_AS_RANGE = 100.0  # a map's pixel blurs a wall as much as this many pixels of range would
MIN_FREE = 0.3  # of a cell


def read_map_tile(tile: MapTile) -> Findings:
    """Extract a tile in a canonical handedness, so that its mirror image gives the same."""
    if leaning(tile.free.T) < 0:
        seen = read_map_tile(replace(tile, free=tile.free[::-1], occupied=tile.occupied[::-1]))
        faces = [
            replace(face, start=(face.end[0], -face.end[1]), end=(face.start[0], -face.start[1]))
            for face in seen.faces
        ]
        free = tuple(ring[::-1] * (1, -1) for ring in seen.free)
        return replace(seen, faces=faces, free=free, obstacles=seen.obstacles * (1, -1))
    faces, occupancy = _faces(tile), _occupancy(tile)
    return Findings(
        tile.pose, 0.0, True, faces, [], occupancy.free_rings(), occupancy.obstacles(faces)
    )


def _occupancy(tile: MapTile) -> Occupancy:
    side = 2 * int(tile.half_side / CELL + 3)
    corner = np.full(2, -side * CELL / 2)
    # Each cell is sampled at least as finely as the map's pixels.
    fine = int(CELL / tile.resolution) + 1
    spots = corner[0] + (np.arange(side * fine) + 0.5) * CELL / fine
    pixels = (spots / tile.resolution + len(tile.free) / 2).astype(np.intp)

    def share(mask: Bools) -> Floats:
        shares: Floats = mask[np.ix_(pixels, pixels)].reshape(side, fine, side, fine).mean((1, 3))
        return np.pad(shares[1:-1, 1:-1], 1)

    struck = share(tile.occupied) > 0
    # The rays into a room that was only glimpsed leave gaps between them.
    free = np.pad(~dilated(~dilated(share(tile.free) > MIN_FREE))[1:-1, 1:-1], 1)
    return Occupancy(corner, free & ~struck, struck)


def _faces(tile: MapTile) -> list[Face]:
    """The faces where the outline of the free pixels touches occupied ones."""
    columns = np.concatenate([np.empty((0, 7)), *_outline_columns(tile)])
    lines, owners = grow_lines(columns)
    inside = np.abs(columns[:, [X, Y]]).max(axis=1, initial=0) <= tile.half_side + tile.resolution
    faces = []
    for index, line in enumerate(lines):
        normal = line[[NORMAL_X, NORMAL_Y]]
        direction = -left_of(normal)
        points = columns[(owners == index) & inside][:, [X, Y]] - line[[X, Y]]
        for run in _runs(points @ direction, MAX_GAP + tile.resolution):
            along, off = points[run] @ direction, points[run] @ normal
            span = along[[0, -1]] + np.array([-1, 1]) * tile.resolution
            if span[1] - span[0] >= MIN_LENGTH[True]:
                start, end = line[[X, Y]] + off.mean() * normal + np.outer(span, direction)
                sigma = float(np.hypot(off.std(), tile.resolution / 4))
                faces.append(Face(as_point(start), as_point(end), 0.0, 0.0, len(run), sigma))
    return faces


def _runs(along: Floats, max_gap: float) -> list[Ints]:
    order = np.argsort(along, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(along[order]) > max_gap) + 1)
    return [run for run in runs if len(run) >= 3]


def _outline_columns(tile: MapTile) -> Iterator[Floats]:
    reach = max(2, round(TANGENT_REACH / tile.resolution))
    free, occupied = np.pad(tile.free, 3), np.pad(tile.occupied, 3)
    for contour in contourpy.contour_generator(z=free.astype(np.float32)).lines(0.5):
        points = np.asarray(contour)[:-1]
        if len(points) <= 4 * reach:
            continue
        normals = left_of(np.roll(points, -reach, axis=0) - np.roll(points, reach, axis=0))
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
        # A mapper often leaves a pixel undecided between the free floor and the wall.
        behind = np.rint(points - np.array([0.6, 1.5])[:, None, None] * normals).astype(np.intp)
        touches = occupied[behind[..., 1], behind[..., 0]].any(axis=0) & normals.any(axis=1)
        columns = np.ones((np.count_nonzero(touches), 7))
        columns[:, [X, Y]] = (points[touches] + 0.5 - len(free) / 2) * tile.resolution
        columns[:, [NORMAL_X, NORMAL_Y]] = normals[touches]
        # Lines grow from the straightest stretches first.
        bend = np.sum(np.roll(normals, reach, axis=0) * np.roll(normals, -reach, axis=0), axis=1)
        columns[:, WEIGHT] = 1.01 + bend[touches]
        columns[:, COUNT], columns[:, RANGE] = 2, PIXEL_AS_RANGE * tile.resolution
        yield columns
