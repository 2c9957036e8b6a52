"""Candidate poses from Hough votes, each of which says that one landmark is another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.alignment.plane import Points, Poses, as_points, as_rows, dot
from comnsense_ros.server.alignment.submap import SAME_STOREY, Neighbourhood, Submap

PAIR_TOLERANCE = 0.2  # m
MATCHES_A_PAIR = 16  # which keeps the cost linear where every room looks alike
MOST_VOTES = 8_000
_SAME_SHIFT, _SAME_TURN = 0.4, 0.1  # m, rad
_WALL_VOTE = 0.4


class Votes(NamedTuple):
    """Each moves a track so that one of its scans fits."""

    scans: Ints
    motions: Poses
    weights: Floats


def votes_nearby(mine: Neighbourhood, theirs: Neighbourhood, reach: float, turn: float) -> Votes:
    """Like landmarks vote to meet, and long walls to coincide, if that takes a small motion."""
    (owners, points, directions, is_door), (_, targets, aims, doors) = map(_laid, (mine, theirs))
    rows, columns = np.nonzero(is_door[:, None] == doors)
    own, walls = _long_walls(mine)
    _, their_walls = _long_walls(theirs)
    wall, other = np.indices((len(walls), len(their_walls))).reshape(2, -1)
    middles, along = walls.mean(axis=1)[wall], _directions(their_walls)[other]
    feet = their_walls[other, 0] + along * dot(middles - their_walls[other, 0], along)

    sources, targets = np.append(points[rows], middles), np.append(targets[columns], feet)
    turns = np.append(aims[columns] / directions[rows], along / _directions(walls)[wall])
    motions = Poses(targets - sources * turns, turns, np.zeros(len(turns)))
    scans = np.append(owners[rows], own[wall])
    centres = mine.poses.positions[scans]
    small = (np.abs(motions.apply(centres) - centres) < reach) & (np.abs(np.angle(turns)) < turn)
    weights = np.append(np.ones(len(rows)), np.full(len(wall), _WALL_VOTE))
    return Votes(scans[small], motions[small], weights[small])


def _laid(local: Neighbourhood) -> tuple[Ints, Points, Points, Ints]:
    found = [submap.landmarks for submap in local.submaps]
    owners = np.arange(len(found)).repeat([len(one.points) for one in found])
    points, directions, is_door = map(np.concatenate, zip(*found, strict=True))
    return (
        owners,
        local.poses.apply(points, owners),
        directions * local.poses.headings[owners],
        is_door,
    )


def _long_walls(local: Neighbourhood) -> tuple[Ints, Points]:
    walls = local.long_walls
    return local.owners[walls], local.ends[walls]


def _directions(ends: Points) -> Points:
    spans: Points = ends[:, 1] - ends[:, 0]
    return spans / np.abs(spans)


class PairIndex:
    """Pairs of landmarks are found by their shape, wherever they lie.

    Trees are merged as they reach one size, so that a pair is indexed only a few times.
    """

    def __init__(self, submaps: Sequence[Submap]) -> None:
        self._submaps = submaps
        self._trees: list[tuple[cKDTree, Ints, Points]] = []
        self.size = 0

    def extend(self, nodes: Ints) -> None:
        if not len(nodes):
            return
        self.size += len(nodes)
        owners, places, shapes = self._pairs(nodes)
        while self._trees and self._trees[-1][0].n <= 2 * len(shapes):
            tree, earlier, targets = self._trees.pop()
            owners, places = np.append(earlier, owners), np.vstack([targets, places])
            shapes = np.vstack([tree.data, shapes])
        if len(shapes):
            self._trees.append((cKDTree(shapes), owners, places))

    def _pairs(self, nodes: Ints) -> tuple[Ints, Points, Floats]:
        pairs = [self._submaps[node].pairs for node in nodes]
        places, shapes = map(np.concatenate, zip(*pairs, strict=True))
        return nodes.repeat([len(one.shapes) for one in pairs]), places, shapes

    def matches(self, nodes: Ints) -> tuple[Ints, Ints, Poses, Floats]:
        """This gives each match's two nodes, the first's pose in the second, and its rarity."""
        owners, places, shapes = self._pairs(nodes)
        parts = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, 2), complex))]
        for tree, others, targets in self._trees:
            distances, near = tree.query(
                shapes, MATCHES_A_PAIR, distance_upper_bound=PAIR_TOLERANCE
            )
            found = np.isfinite(distances)
            parts.append((np.nonzero(found)[0], others[near[found]], targets[near[found]]))
        rows, others, targets = map(np.concatenate, zip(*parts, strict=True))
        turns = targets[:, 1] / places[rows, 1]
        inside = Poses(targets[:, 0] - places[rows, 0] * turns, turns, np.zeros(len(rows)))
        return owners[rows], others, inside, 1 / np.bincount(rows)[rows]


def winners(votes: Votes, centres: Points) -> Iterator[tuple[int, Poses]]:
    """These motions have most votes, the best first. Each comes with the scan that chose it."""
    kept = np.sort(np.argsort(-votes.weights, kind="stable")[:MOST_VOTES])
    scans, motions, weights = votes.scans[kept], votes.motions[kept], votes.weights[kept]
    centres = centres[scans]
    lands = motions.apply(centres)
    layers = as_points(np.column_stack([10 * scans, motions.heights / SAME_STOREY]))
    tree = cKDTree(as_rows(lands / _SAME_SHIFT, motions.headings / _SAME_TURN, layers))
    first, second = tree.query_pairs(1.0, output_type="ndarray").T
    support = weights + np.bincount(first, weights[second], len(kept))
    support += np.bincount(second, weights[first], len(kept))
    while support.any():
        best = int(support.round(9).argmax())
        voters = tree.query_ball_point(tree.data[best], 1.0)
        turn = weights[voters] @ motions.headings[voters]
        turn, land = turn / abs(turn), np.average(lands[voters], weights=weights[voters])
        rise = np.median(motions.heights[voters])
        motion = Poses(*np.atleast_1d(land - centres[best] * turn, turn, rise))
        slack = 1.5 * _SAME_SHIFT + 0.03 * np.abs(centres - centres[best])
        support[
            (np.abs(motion.apply(centres) - lands) < slack)
            & (np.abs(motions.headings - turn) < 2 * _SAME_TURN)
            & (np.abs(motions.heights - rise) < SAME_STOREY)
        ] = 0
        support[voters] = 0
        yield int(scans[best]), motion
