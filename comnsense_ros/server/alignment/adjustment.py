"""Fitting every scan to its neighbours at once, from the faces that now correspond."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from comnsense_ros.core.geometry import Ints
from comnsense_ros.core.memo import remembered
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.correspondences import constraints
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.pose_graph import Constraints
from comnsense_ros.server.alignment.submap import SQUARE

MOST_SCANS = 150
BENDING_GATES, GATES = (0.6, 0.4), (0.25, 0.12)  # m
BENT_SOFTNESS = 25.0
"""The faces of a bent tile scatter five times as widely, so one such map cannot bend another."""
LEAST_BEND = 0.05  # m, on average
OUT_OF_SQUARE = 0.003  # rad between the walls of two scans
_FAR = 1e5  # m, at which a point tells only a heading
LEAST_SHIFT, LEAST_TURN = 0.005, 0.0005  # m and rad
"""Past `MOST_SCANS`, corrections are multiples of these, so a new scan leaves far ones be."""


def adjust(atlas: Atlas) -> None:
    for floor, nodes in atlas.floors():
        atlas.poses[nodes] = _adjusted(floor)


@remembered
def _adjusted(atlas: Atlas) -> Poses:
    before = Poses.joined([atlas.poses])
    maps = {number for number, track in enumerate(atlas.tracks) if track.is_map}
    if maps and len(atlas.tracks) > 1:
        for gate in BENDING_GATES:
            _solve(atlas, gate, rigid=(), softness=BENT_SOFTNESS)
        maps = {number for number in maps if _straightened(atlas, number)}
    for gate in GATES:
        _solve(atlas, gate, maps)
        if len(atlas.submaps) > MOST_SCANS:
            atlas.poses[:] = _rounded(before, atlas.poses)
    return atlas.poses


def _solve(atlas: Atlas, gate: float, rigid: Collection[int], softness: float = 1.0) -> None:
    pulls = [
        one.between(nodes, nodes)._replace(stiffness=one.stiffness / softness)
        for part, own, nodes in atlas.batches()
        for one in _pulls(part, own, gate, atlas.held[atlas.owners[nodes[own[0]]]])
    ]
    atlas.solve(pulls, (1.0, 1.0), rigid)


def _straightened(atlas: Atlas, number: int) -> bool:
    """Make a map rigid again if the others hardly bend it, and say whether that was done."""
    nodes, whole = atlas.nodes(number), atlas.origin(number) @ atlas.tracks[number].reported
    tiles = atlas.neighbourhood(nodes)
    if np.abs(tiles.ends - tiles.at(whole).ends).sum() > LEAST_BEND * tiles.ends.size:
        return False
    atlas.lay(nodes, whole)
    return True


def _rounded(before: Poses, after: Poses) -> Poses:
    """Round each correction in its scan's own frame, so the world's axes do not matter."""
    moved = before.inverse() @ after
    shifts = (moved.positions / LEAST_SHIFT).round().astype(complex) * LEAST_SHIFT
    turns = np.round(np.angle(moved.headings) / LEAST_TURN) * LEAST_TURN
    return Poses(before.apply(shifts), before.headings * np.exp(1j * turns), before.heights)


@remembered
def _pulls(layout: Layout, scans: Ints, gate: float, held: bool) -> list[Constraints]:
    """Scans that are `held` in the anchor's frame have their headings from it."""
    parts = []
    for node in scans[:, None]:
        mine = layout.neighbourhood(node)
        if len(near := layout.near(mine, layout.keys[layout.keys != node])):
            parts.append(constraints(mine, layout.neighbourhood(near), gate).between(node, near))
            if not held:
                parts.append(_squared(layout, int(node[0]), near))
    return [Constraints.joined(parts)] if parts else []


def _squared(layout: Layout, node: int, near: Ints) -> Constraints:
    """Scans whose walls are nearly parallel are turned to be so, though they may share none."""
    axis, axes = layout.submaps[node].axis, np.array([layout.submaps[one].axis for one in near])
    turns = axes * layout.poses.headings[near] * np.conj(axis * layout.poses.headings[node])
    is_square = np.abs(turns**4 - 1) < 4 * SQUARE
    turns, axes, count = turns[is_square], axes[is_square], int(is_square.sum())
    quarters = 1j ** np.rint(np.angle(turns) / (np.pi / 2))
    return Constraints(
        np.full(count, node),
        near[is_square],
        _FAR * axis * quarters,
        np.zeros(count, complex),
        1j * axes,
        np.full(count, (_FAR * OUT_OF_SQUARE) ** -2),
        np.full(count, _FAR * SQUARE),
    )
