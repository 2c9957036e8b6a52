"""Free-standing columns: short faces that reach the ceiling and turn their backs on each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Pose2, moved
from comnsense_ros.core.geometry.noding import groups_of
from comnsense_ros.core.geometry.segments import (
    PARALLEL,
    directions_of,
    ends_of,
    lines_of,
    main_direction,
    near_pairs,
    relative,
)
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Fixture, Level
from comnsense_ros.core.model.report import Face, OpeningKind, PlacedScan

SIDES = (0.15, 1.5)  # m
_TALL = 1.6  # m: a face that ends above this, with nothing seen over it, may reach the ceiling
_OVER_DOORS = 2.15  # m
_JOINED = 0.25  # m between the faces of one column
_BACK_TO_BACK = 0.6  # m
_FREE = 0.3  # m between a column and the nearest wall
_SHEET = 5.0  # times as long as thick; a leaf or a screen is no column
_SEEN_ROUND = 0.4  # of its outline


def find_columns(scans: Sequence[PlacedScan]) -> list[Fixture]:
    """The columns that the scans show, as yet without ids."""
    own = [_upright(scan) for scan in scans]
    seen = [
        (face, scan.report.key)
        for scan, (short, _) in zip(scans, own, strict=True)
        for face in short
    ]
    ends = ends_of(face for face, _ in seen)
    first, second = near_pairs(ends, ends, _BACK_TO_BACK)
    # A column's narrow ends may have gone unseen.
    is_opposite = (directions_of(ends)[first] * directions_of(ends)[second]).sum(axis=1) < -PARALLEL
    is_opposite &= (relative(ends[first], ends[second])[1] < 0).all(axis=1)
    pairs = np.hstack([near_pairs(ends, ends, _JOINED), (first[is_opposite], second[is_opposite])])
    groups = groups_of(len(seen), *pairs)
    walls = shapely.STRtree(lines_of(np.concatenate([walls for _, walls in own])))
    columns: list[Fixture] = []
    for group in np.flatnonzero(np.bincount(groups) > 1):
        members = [seen[index] for index in np.flatnonzero(groups == group)]
        outline = _outline([face for face, _ in members])
        if outline and not len(walls.query(outline, "dwithin", _FREE)):
            witnesses = tuple(sorted({key for _, key in members}))
            columns.append(Fixture("", "column", outline, seen_by=witnesses))
    return columns


@remembered
def _upright(scan: PlacedScan) -> tuple[list[Face], Floats]:
    """The high faces that are short enough for a column, and the lines that it stands clear of.

    Those are walls, and doorways, whose jamb and open leaf would pass for a column.
    """
    high = [face for face in scan.report.faces if face.high > _TALL]
    doorways = (x for x in scan.report.openings if x.lintel and x.kind != OpeningKind.WINDOW)
    walls = ends_of((*(face for face in high if face.length >= SIDES[1]), *doorways))
    return [moved(x, scan.pose) for x in high if x.length < SIDES[1]], scan.pose.apply(walls)


def with_columns(level: Level, columns: Sequence[Fixture], prefix: str) -> Level:
    """Add the columns that stand in a space, in place of the obstacles drawn for them."""
    floors = shapely.STRtree([*level.graph.regions.values()])
    inside = (one for one in columns if len(floors.query(one.outline, "intersects")))
    named = [replace(one, id=f"{prefix}column_{n}") for n, one in enumerate(inside, 1)]
    around = shapely.STRtree([one.outline.buffer(_JOINED, join_style="mitre") for one in named])
    others = (one for one in level.fixtures if not len(around.query(one.outline, "covered_by")))
    return replace(level, fixtures=(*others, *named))


def _outline(faces: Sequence[Face]) -> Polygon | None:
    """The rectangle that the faces are the outside of, if they are a column's."""
    weights = np.array([face.support for face in faces], float)
    is_topped = np.average([face.overlooked for face in faces], weights=weights) > 0.25
    if len(faces) < 2 or is_topped or max(face.high for face in faces) < _OVER_DOORS:
        return None
    frame = Pose2(*faces[0].start, main_direction(ends_of(faces), weights))
    local = [moved(face, frame.inverse()) for face in faces]
    corners = ends_of(local).reshape(-1, 2)
    bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
    middles, normals = (
        np.array([getattr(f, name) for f in local]) for name in ("middle", "normal")
    )
    # A cloud that shows a sheet alone gives a face for each of its sides.
    outward = ((middles - bounds.mean(axis=0)) * normals).sum(axis=1) > 0.03
    seen_length = 0.0
    for side, axis in np.ndindex(2, 2):
        # A side lies on its faces, whose ends overshoot the corners.
        own = outward & (normals[:, axis] * (2 * side - 1) > 0.7)
        if own.any():
            bounds[side, axis] = np.average(middles[own, axis], weights=weights[own])
            seen_length += float(np.ptp(ends_of(local)[own, :, 1 - axis]))
    size = bounds[1] - bounds[0]
    if size.min() < SIDES[0] or size.max() > SIDES[1] or np.average(outward, weights=weights) < 0.4:
        return None
    if seen_length < _SEEN_ROUND * 2 * size.sum() or size.max() > _SHEET * size.min():
        return None
    return Polygon(frame.apply(shapely.get_coordinates(shapely.box(*bounds.ravel()))))
