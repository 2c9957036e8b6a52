"""The faces, openings, free floor and obstacles in a tile of a registered cloud."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from comnsense_ros.core.geometry import AnySegment, Bools, Floats, as_point
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, usual_height
from comnsense_ros.core.model.surfels import CloudTile
from comnsense_ros.device.clouds.closed_doors import find_closed_doors
from comnsense_ros.device.clouds.fronts import Fronts
from comnsense_ros.device.clouds.seen_floor import SCALE, SeenFloor
from comnsense_ros.device.clouds.sides import oriented_columns
from comnsense_ros.device.clouds.volume import Volume, band_of
from comnsense_ros.device.extraction.columns import X, Y
from comnsense_ros.device.extraction.faces import faces_by_line, worth_sending
from comnsense_ros.device.extraction.findings import Findings
from comnsense_ros.device.extraction.lines import grow_lines
from comnsense_ros.device.extraction.occupancy import BODY, CELL, Occupancy
from comnsense_ros.device.extraction.openings import find_openings
from comnsense_ros.device.extraction.strips import count_levels, read_strips
from comnsense_ros.device.heights.ceiling import ceiling_patches
from comnsense_ros.device.heights.windows import find_windows

_OVERLAP = 2.5  # m past the tile's edge, so that a door on it is found whole
_HANGING = 1.7  # m: a face that begins above this is a beam, unless furniture hides the rest
_THICKENED = 0.3  # m
_HIGHEST_HEAD, _GLASS_FRONT = 2.4, 3.5  # m; a higher or a longer lintel is a beam
_NARROWEST = 4  # strips of a pane
_SHADOW = 0.75  # m; a narrower hole needs its whole frame
_WIDEST_PANE, _KICK_PLATE, _STILE = 1.15, 0.65, 0.1  # m, of a glazed door
_STRAYS = 3  # filled cubes in and round a cell
_CEILING_PATCH = 1.0  # m


def read_cloud_tile(tile: CloudTile) -> Findings:
    """Extract a tile with the steps that serve a camera, once its lines have elevations."""
    if len(tile.flight):
        path, heights = tile.flight[:, :2], tile.flight[:, 2]
        return Findings(
            tile.pose, tile.floor_z, False, [], [], (), tile.void, path, path_heights=heights
        )
    volume = Volume(tile)
    floor = SeenFloor(volume, tile)
    columns, masks = oriented_columns(volume, floor)
    near = np.abs(columns[:, [X, Y]]).max(axis=1, initial=0) < tile.half_side + _OVERLAP
    lines, owners = grow_lines(columns[near])
    fronts = Fronts(volume, floor, lines)
    elevations, is_doorway = fronts.elevations(columns[near], masks[near], owners)
    overhead = tile.surfels.centres[tile.surfels.is_level & floor.was_seen]
    overhead = overhead[np.abs(overhead[:, :2]).max(axis=1, initial=0) < tile.half_side]
    ceiling = ceiling_patches(overhead, _CEILING_PATCH)
    strips = read_strips(elevations, planar=False, ceiling=usual_height(ceiling))
    strips = replace(strips, lintel=strips.lintel & is_doorway)
    by_line = [
        {
            run: face
            for run, face in own.items()
            if face.low < _HANGING or fronts.is_screened[slice(*run)].mean() > 0.5
        }
        for own in faces_by_line(lines, elevations, strips, planar=False)
    ]
    faces = _without_layers(worth_sending(by_line, planar=False))
    gaps = find_openings(lines, by_line, elevations, strips, tile.trajectory)
    windows = find_windows(lines, replace(elevations, hit=fronts.solid), fronts.blank)
    # Surfels close the holes of a sparse wall, but also a door's narrow pane.
    panes = find_windows(lines, replace(elevations, hit=fronts.struck), fronts.blank, _NARROWEST)
    openings = [
        *(one for one in (*gaps, *windows) if _is_framed(one, volume, floor)),
        *(_door_round(one) for one in panes if _is_glazed_door(one, volume, floor)),
        *find_closed_doors(faces, tile.surfels),
    ]
    if not floor.was_seen:
        openings = [replace(opening, sill=None, head=None) for opening in openings]
    occupancy = _occupancy(volume, floor, tile.half_side)
    faces = list(_cut_to(faces, tile.half_side))
    return Findings(
        pose=tile.pose,
        floor_z=tile.floor_z,
        planar=False,
        faces=faces,
        openings=[each for each in openings if np.abs(each.middle).max() <= tile.half_side],
        free=occupancy.free_rings(),
        obstacles=occupancy.obstacles(faces),
        ceiling=ceiling,
        examined=len(tile.surfels),
    )


def _without_layers(faces: Sequence[Face]) -> list[Face]:
    """Keep the best seen of the parallel faces that one noisy wall gives."""
    kept: list[Face] = []
    ends = np.empty((0, 2, 2))
    for face in sorted(faces, key=lambda face: -face.support):
        along, off = ((ends - face.start) @ axis for axis in (face.direction, face.normal))
        spans = along[:, 1] - along[:, 0]
        beside = np.flatnonzero(spans > 0.9 * np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1))
        spots = np.linspace(0, face.length, 10)
        shares = (spots[:, None] - along[beside, 0]) / spans[beside]
        apart = np.abs(off[beside, 0] + shares * (off[beside, 1] - off[beside, 0]))
        is_as_high = np.array([kept[index].high > face.high - 0.5 for index in beside], bool)
        is_layer = (shares >= 0) & (shares <= 1) & (apart < _THICKENED) & is_as_high
        if is_layer.any(axis=1).mean() < 0.7:
            kept.append(face)
            ends = np.r_[ends, face.ends[None]]
    return kept


def _is_framed(hole: Opening, volume: Volume, floor: SeenFloor) -> bool:
    """Whether an opening has a frame. Without rays, nothing else tells a hole from a shadow."""
    if hole.kind is OpeningKind.WALKED:
        return True
    if hole.head is None or not hole.lintel:
        return False
    beside = np.outer(np.arange(-0.3, 0.31, 0.05), hole.direction)
    spots = hole.ends[:, None, None] + beside[:, None] - np.outer([0, CELL], hole.normal)
    has_jambs = bool(floor.walls[volume.cells(spots, SCALE)].any(axis=(1, 2)).all())
    if hole.kind is OpeningKind.WINDOW:
        is_whole = has_jambs and hole.sill is not None
        return (is_whole or hole.length > _SHADOW) and not _is_glazed_door(hole, volume, floor)
    return has_jambs and hole.head < _HIGHEST_HEAD and hole.length < _GLASS_FRONT


def _is_glazed_door(pane: Opening, volume: Volume, floor: SeenFloor) -> bool:
    """Whether a narrow pane reaches from a head down to the knees, with a room behind it."""
    if pane.sill is None or pane.head is None:
        return False
    behind = pane.middle - np.outer(np.arange(0.5, 2.5, CELL), pane.normal)
    is_inner = floor.free[volume.cells(behind, SCALE)].mean() > 0.3
    return bool(is_inner and pane.length < _WIDEST_PANE and pane.sill < _KICK_PLATE)


def _door_round(pane: Opening) -> Opening:
    start, end = pane.ends + np.outer([-_STILE, _STILE], pane.direction)
    return Opening(as_point(start), as_point(end), OpeningKind.CLOSED, lintel=True)


def _occupancy(volume: Volume, floor: SeenFloor, half_side: float) -> Occupancy:
    rows, columns = floor.free.shape
    masks = np.bitwise_or.reduce(volume.filled.reshape(rows, SCALE, columns, SCALE), axis=(1, 3))
    levels = count_levels(masks & band_of(*BODY))
    # People who walked by leave points here and there.
    struck = (levels > 0) & (9 * ndimage.uniform_filter(levels.astype(float), 3) > _STRAYS + 0.5)
    x, y = (
        volume.corner[axis] + (np.arange(n) + 0.5) * CELL for axis, n in enumerate((columns, rows))
    )

    def within(reach: float) -> Bools:
        return np.pad(np.outer(np.abs(y) < reach, np.abs(x) < reach)[2:-2, 2:-2], 2)

    free = floor.free
    # Free floor overlaps the next tile's, so that simplified outlines leave no seam.
    return Occupancy(volume.corner, free & within(half_side + 0.3), struck & within(half_side))


def _cut_to(segments: Sequence[AnySegment], half_side: float) -> Iterator[AnySegment]:
    tile = shapely.box(-half_side, -half_side, half_side, half_side)
    for segment in segments:
        inside = shapely.intersection(shapely.LineString(segment.ends), tile)
        if inside.length > 0.05:
            ends: Floats = shapely.get_coordinates(inside)
            start, end = ends[np.argsort(ends @ segment.direction)[[0, -1]]]
            yield replace(segment, start=as_point(start), end=as_point(end))
