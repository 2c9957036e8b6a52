"""Closed doors in a cloud: a flat leaf that lies a little behind its jambs and its lintel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Floats, as_point
from comnsense_ros.core.model.report import Face, Opening, OpeningKind
from comnsense_ros.core.model.surfels import Surfels

_STRIP = 0.05  # m
_WIDTHS = (0.6, 1.9)  # m
_BEYOND = 1.3  # m past a face's end, where a door in a corner has its other jamb
_DEPTHS = (0.025, 0.25)  # m behind the face
_PROUD = 0.06  # m before it
_BANDS = (0.3, 0.8, 1.3, 1.85)  # m; a leaf fills each band, and a window or a niche does not
_HEADS = (1.85, 2.4)  # m
_LINTEL = 0.12  # m of wall over the leaf
_THINNEST_WALL = 0.07  # m
_REVEALS = 5  # points on each
_FLAT = 0.012  # m


def find_closed_doors(faces: Sequence[Face], surfels: Surfels) -> Iterator[Opening]:
    """The closed doors behind some faces. Both faces of a wall may give the same door."""
    heights = surfels.centres[:, 2]
    points = surfels.centres[
        ~surfels.is_level & (heights > _BANDS[0]) & (heights < _HEADS[1] + 0.3)
    ]
    orders = [points[np.argsort(points[:, axis])] for axis in (0, 1)]
    for face in (face for face in faces if not face.overlooked and face.high > _HEADS[0]):
        axis = int(np.abs(face.normal).argmax())
        reach = _DEPTHS[1] + _BEYOND * abs(face.direction[axis])
        bounds = np.sort(face.ends[:, axis]) + np.array([-reach, reach])
        near = orders[axis][slice(*np.searchsorted(orders[axis][:, axis], bounds))]
        along, depth = ((near[:, :2] - face.start) @ way for way in (face.direction, -face.normal))
        own = (along > -_BEYOND) & (along < face.length + _BEYOND)
        own &= (depth > -_PROUD) & (depth < _DEPTHS[1])
        for low, high, head in _leaves(along[own] + _BEYOND, depth[own], near[own, 2]):
            start, end = face.start + np.outer([low - _BEYOND, high - _BEYOND], face.direction)
            if low - _BEYOND < face.length + 0.2 and high - _BEYOND > -0.2:
                yield Opening(as_point(start), as_point(end), OpeningKind.CLOSED, True, head=head)


def _leaves(along: Floats, depth: Floats, height: Floats) -> Iterator[tuple[float, float, float]]:
    """Give each leaf's span and head."""
    strips, bands = (along / _STRIP).astype(np.intp), np.searchsorted(_BANDS, height) - 1
    fronts = np.full((strips.max(initial=0) + 2, len(_BANDS)), np.inf)
    np.minimum.at(fronts, (strips, bands), depth)
    # A strip may fall between the points, so each takes in the next.
    fronts = np.minimum(fronts[:-1], fronts[1:])[:, :-1]
    is_recessed = ((fronts > _DEPTHS[0]) & np.isfinite(fronts)).all(axis=1)
    is_jamb = np.pad((fronts <= _DEPTHS[0]).sum(axis=1) >= 2, 1)
    for (run,) in ndimage.find_objects(ndimage.label(is_recessed)[0]):
        low, high = (run.start - 0.5) * _STRIP, (run.stop + 1.5) * _STRIP
        if not (
            _WIDTHS[0] <= high - low <= _WIDTHS[1] and is_jamb[[run.start, run.stop + 1]].all()
        ):
            continue
        leaf = float(np.median(fronts[run]))
        if np.percentile(np.abs(fronts[run] - leaf), 75) > min(_FLAT, leaf / 4):
            continue
        # With no reveals, it is the wall's other face, showing through a shadow on this one.
        between = along[np.abs(depth - leaf / 2) < leaf / 4]
        reveals = min(np.count_nonzero(np.abs(between - end) < 2 * _STRIP) for end in (low, high))
        if leaf > _THINNEST_WALL and reveals < _REVEALS:
            continue
        inside = (strips > run.start + 1) & (strips < run.stop - 1)
        flush = height[inside & (np.abs(depth) < min(leaf / 2, _DEPTHS[0]))]
        if len(flush) >= (high - low) / _STRIP / 2:
            head = float(np.percentile(flush, 5))
            if _HEADS[0] < head < _HEADS[1] and flush.max() > head + _LINTEL:
                yield low, high, head
