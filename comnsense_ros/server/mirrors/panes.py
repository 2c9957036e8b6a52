"""The stretches of a plane that were seen through, and whether they showed a reflection."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats, Segment, as_point
from comnsense_ros.core.geometry.segments import lines_of
from comnsense_ros.server.mirrors.planes import (
    PARALLEL,
    REACH,
    candidate_planes,
    count_depths,
    is_framed,
)
from comnsense_ros.server.mirrors.sightings import (
    SAMPLE_SPACING,
    StoreySightings,
    local,
    one_a_cell,
    reflected,
)

STEP = 0.05  # m along a plane
NARROWEST = 0.5  # m
HIDDEN_EDGE = 1.0  # m between what was seen through and the face where the pane must end
BEHIND = 0.25  # m past a plane, which its own wall and the frame do not reach
MATCH = 0.09  # m between an image and its source
THIN_WALL = 0.08  # m
NEAR_MISS = 0.25  # m
MOST_WITNESSES = 8  # scans


class _Likeness(NamedTuple):
    share: float
    """This share of the images matches. Up to half are excused if their sources were hidden."""
    length: float
    """These metres match, apart from faces square to the pane."""
    coincidences: int
    """Things match at this many depths. A wall in the pane's own plane counts for three."""


CONVINCING = _Likeness(0.9, 2.0, 4)
AGREEING_SHARE = 0.8
DOUBTFUL_SHARE = 0.6


@dataclass(frozen=True)
class Mirror(Segment):
    """It faces left."""

    scans: tuple[int, ...]
    """These looked into it."""


def find_mirrors(sightings: StoreySightings) -> list[Mirror]:
    mirrors: list[Mirror] = []
    for scan in range(len(sightings.scans)):
        for plane in candidate_planes(sightings, scan) if len(sightings.eyes[scan]) else ():
            panes = [
                pane
                for pane in _panes(sightings, plane, scan)
                if not any(_is_same(pane, other) for other in mirrors)
            ]
            mirrors += _mirrors_among(sightings, panes, scan)
    return mirrors


def _mirrors_among(sightings: StoreySightings, panes: list[Segment], scan: int) -> list[Mirror]:
    """Furniture cuts a mirror into panes, of which one must convince and the others only agree."""
    agreeing, is_convincing = [], False
    for pane in panes:
        if _compare(sightings, pane, [scan]).share >= DOUBTFUL_SHARE:
            scans = list(islice(_viewing_scans(sightings, pane), MOST_WITNESSES))
            likeness = _compare(sightings, pane, scans)
            if likeness.share >= AGREEING_SHARE:
                agreeing.append(pane)
                is_convincing |= bool(np.all(np.greater_equal(likeness, CONVINCING)))
    return [
        Mirror(pane.start, pane.end, tuple(_viewing_scans(sightings, pane)))
        for pane in agreeing
        if is_convincing
    ]


def _is_same(pane: Segment, other: Segment) -> bool:
    along, before = local(other, pane.middle)
    return bool(
        abs(before) < BEHIND and 0 < along < other.length and pane.normal @ other.normal > 0
    )


def _panes(sightings: StoreySightings, plane: Segment, scan: int) -> Iterator[Segment]:
    """It yields the stretches without a face that the scan saw through, and nobody crossed."""
    along = np.arange(STEP / 2, plane.length, STEP)
    points = plane.ends[0] + np.outer(along, plane.direction)
    through = _seen_through(sightings, scan, plane, points)
    if through.sum() * STEP < NARROWEST / 2:
        return
    near = sightings.face_tree.query(lines_of(plane.ends)[0], "dwithin", 2 * STEP)
    near = near[sightings.opaque[near] & (sightings.normals[near] @ plane.normal > -PARALLEL)]
    closed = np.zeros(len(along), dtype=bool)
    for ends in local(plane, sightings.faces[near]):
        # A face that crosses the plane closes it where it does so.
        if np.ptp(ends[:, 1]) > 4 * STEP:
            ends = ends[np.argsort(ends[:, 1])]
            ends = np.array([[np.interp(0, ends[:, 1], ends[:, 0]), 0]])
        closed |= (along > ends[:, 0].min() - STEP / 2) & (along < ends[:, 0].max() + STEP / 2)
    bounds = np.flatnonzero(np.diff(closed, prepend=True, append=True)).reshape(-1, 2)
    for first, last in bounds:
        seen = first + np.flatnonzero(through[first:last])
        if len(seen) * STEP >= NARROWEST / 2:
            first = seen[0] if (seen[0] - first) * STEP > HIDDEN_EDGE else first
            last = seen[-1] + 1 if (last - seen[-1]) * STEP > HIDDEN_EDGE else last
            pane = Segment(as_point(points[first]), as_point(points[last - 1]))
            if not sightings.is_crossed(pane.ends):
                yield pane


def _seen_through(sightings: StoreySightings, scan: int, plane: Segment, points: Floats) -> Bools:
    sides = points + np.array([-BEHIND, 0, BEHIND])[:, None, None] * plane.normal
    free: Bools = np.all(shapely.contains_xy(sightings.floor(scan), *sides.T), axis=1)
    return free


def _viewing_scans(sightings: StoreySightings, pane: Segment) -> Iterator[int]:
    spots = np.linspace(pane.start, pane.end, 20)
    for scan in sightings.scans_near(pane.middle, REACH + pane.length / 2):
        if _seen_through(sightings, scan, pane, spots).any() and len(sightings.viewers(scan, pane)):
            yield scan


def _compare(sightings: StoreySightings, pane: Segment, scans: list[int]) -> _Likeness:
    """It lays what the scans saw through the pane over what stands before it."""
    shown: list[Floats] = [np.empty((0, 4))]
    for scan in scans:
        hits = sightings.hits[scan]
        hits = hits[local(pane, hits[:, :2])[:, 1] < -BEHIND]
        viewers = sightings.viewers(scan, pane)
        shown.append(hits[_shown(pane, hits[:, :2], viewers, sightings.eyes[scan])])
    images = np.concatenate(shown)
    points, normals = np.hsplit(images[one_a_cell(images[:, :2], SAMPLE_SPACING)], 2)
    facing, depths = normals @ pane.normal, local(pane, points)[:, 1]
    sources, turned = reflected(pane, points), normals - 2 * facing[:, None] * pane.normal
    is_face = normals.any(axis=1)
    gaps = sightings.gaps(sources, turned)
    matched = gaps < MATCH
    seen = gaps < NEAR_MISS
    for scan in scans:
        seen |= shapely.contains_xy(sightings.floor(scan), *sources.T)
    # Faces square to a plane match themselves wherever it lies, but their ends do not.
    square = is_face & (np.abs(facing) < 0.3)
    telling = matched & ~square
    for step in (-NEAR_MISS * pane.normal, NEAR_MISS * pane.normal):
        ends = np.flatnonzero(matched & square & (depths < -BEHIND - 2 * NEAR_MISS))
        ends = ends[sightings.gaps(points[ends] + step, normals[ends]) > MATCH]
        telling[ends] |= sightings.gaps(sources[ends] - step, turned[ends]) > MATCH
    # A like room behind a thin wall is an image but for that wall's thickness.
    opposite = matched & (facing > PARALLEL)
    nearer = sources[opposite] - THIN_WALL * pane.normal
    if gaps[opposite].sum() > sightings.gaps(nearer, turned[opposite]).sum():
        return _Likeness(0.0, 0.0, 0)
    shares = (
        matched[part].sum() / max(seen[part].sum(), len(seen[part]) / 2, 1)
        for part in (~square, slice(None))
    )
    return _Likeness(
        min(shares),
        int((matched & ~square).sum()) * SAMPLE_SPACING,
        count_depths(depths[telling]) + 3 * is_framed(sightings, pane),
    )


def _shown(pane: Segment, points: Floats, viewers: Floats, eyes: Floats) -> Bools:
    """It picks the points that were seen through the pane, and not from behind it."""
    (along, before), (eye_along, eye_before) = local(pane, points).T, local(pane, viewers).T
    share = eye_before / (eye_before - np.minimum(before, -BEHIND)[:, None])
    crossing = eye_along + share * (along[:, None] - eye_along)
    in_view = ((crossing > 0) & (crossing < pane.length)).any(axis=1)
    nearest = np.linalg.norm(points[:, None] - eyes, axis=2).argmin(axis=1)
    shown: Bools = (before < -BEHIND) & in_view & (local(pane, eyes)[nearest, 1] > 0)
    return shown
