"""The faces, openings, free floor and obstacles in a tile of a registered cloud."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from comnsense_ros.core.geometry import AnySegment, Bools, Floats, as_point
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.geometry.segments import ends_of, relative
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, usual_height
from comnsense_ros.core.model.surfels import CloudTile
from comnsense_ros.device.clouds.apertures import Apertures
from comnsense_ros.device.clouds.closed_doors import find_closed_doors
from comnsense_ros.device.clouds.fronts import cloud_elevations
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

_OVERLAP = 2.5  # m past the tile's edge, so that a door on it is found whole
_HANGING = 1.7  # m: a face that begins above this is a beam or a lintel
_THICKENED = 0.3  # m
_SHORTEST = 0.1  # m of a jamb
_STRAYS = 3  # filled cubes in and round a cell
_CEILING_PATCH = 1.0  # m


def read_cloud_tile(tile: CloudTile) -> Findings:
    if len(tile.flight):
        path, heights = tile.flight[:, :2], tile.flight[:, 2]
        return Findings(
            tile.pose, tile.floor_z, False, [], [], (), tile.void, path, path_heights=heights
        )
    volume = Volume(tile)
    floor = SeenFloor(volume, tile)
    columns, masks = oriented_columns(volume, floor)
    near = np.abs(columns[:, [X, Y]]).max(axis=1, initial=0) < tile.half_side + _OVERLAP
    columns, masks = columns[near], masks[near]
    lines, owners = grow_lines(columns)
    elevations = cloud_elevations(volume, floor, lines, columns, masks, owners)
    overhead = tile.surfels.centres[tile.surfels.is_level & floor.was_seen]
    overhead = overhead[np.abs(overhead[:, :2]).max(axis=1, initial=0) < tile.half_side]
    ceiling = ceiling_patches(overhead, _CEILING_PATCH)
    strips = read_strips(elevations, planar=False, ceiling=usual_height(ceiling))
    by_line = [
        {run: face for run, face in own.items() if face.low < _HANGING}
        for own in faces_by_line(lines, elevations, strips, planar=False)
    ]
    faces = _without_layers(worth_sending(by_line, planar=False))
    openings = [
        one
        for one in find_openings(lines, by_line, elevations, strips, tile.trajectory)
        if one.kind is OpeningKind.WALKED
    ]
    openings += find_closed_doors(faces, tile.surfels)
    apertures = Apertures(faces, volume, floor)
    openings = apertures.find(openings)
    faces = [face for face in faces if not apertures.is_leaf(face, openings)]
    faces = list(_parted(faces, [one for one in openings if one.kind is OpeningKind.SEEN_THROUGH]))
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
    """A wall that noise has thickened gives several faces, of which the best seen stays."""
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


def _parted(faces: Sequence[Face], doors: Sequence[Opening]) -> Iterator[Face]:
    """A lintel joins the faces beside its doorway, and a leaf's shadow hides the floor in it."""
    ends = ends_of(doors)
    for face in faces:
        along, off = relative(face.ends, ends)
        spans = np.sort(along[np.abs(off).max(axis=1, initial=0) < _THICKENED], axis=1)
        for low, high in subtract((0.0, face.length), spans.tolist()):
            if high - low > _SHORTEST:
                start, end = face.start + np.outer((low, high), face.direction)
                support = round(face.support * (high - low) / face.length)
                yield replace(face, start=as_point(start), end=as_point(end), support=support)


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

    free = floor.without_scraps()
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
