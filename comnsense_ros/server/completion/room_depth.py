"""How deep a room that nobody entered is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.server.completion.rows import THICKEST_PARTITION, USUAL_PARTITION, Row

SHALLOWEST_ROOM = 1.5  # m
SAME_DEPTH = 0.75  # ratio of two depths that make much the same room
FADING = 12.0  # m along a row over which a measured room's vote falls to a third
USUAL_VOTE = 0.4  # of the level's usual depth, where a like neighbour has 1
OTHER_VOTE = 0.25  # of a depth that nothing suggests
GLIMPSED_TRUST = 0.9  # in a back wall that was seen through the door
CORE_TRUST = 0.45  # in a room squeezed in before another space, where lavatories and shafts lie
SLENDER = 0.35  # Rooms are seldom narrower than this share of their depth.


@dataclass(frozen=True)
class Depth:
    front: float
    back: float
    """Behind the reference line."""
    trust: float


def _wall_behind(row: Row, low: float, high: float, reach: tuple[float, float]) -> Floats | None:
    """The nearest measured wall that spans most of the room."""
    along, behind = row.walls[..., 0], row.walls[..., 1]
    lengthwise = np.ptp(behind, axis=1) < 0.2 * np.ptp(along, axis=1)
    spanning = np.ptp(along.clip(low, high), axis=1) > (high - low) / 2
    depths = behind.mean(axis=1)
    found = np.flatnonzero(lengthwise & spanning & (depths > reach[0]) & (depths < reach[1]))
    return np.asarray(row.walls[found[depths[found].argmin()]]) if len(found) else None


def guess_depth(row: Row, low: float, high: float, usual: float) -> Depth:
    """The row's rooms and glimpses vote, the nearer and the more alike in width the louder."""
    width = high - low
    lows, highs, fronts, backs = row.depth_witnesses.T
    distances = np.maximum(lows - high, low - highs).clip(min=0)
    likeness = np.minimum((highs - lows) / width, width / (highs - lows))
    votes = np.append(np.exp(-distances / FADING) * likeness, USUAL_VOTE)
    loudest = np.argsort(-votes, kind="stable")[:8]
    votes, backs = votes[loudest], np.append(backs, usual)[loudest]
    ratios = backs[:, None] / backs
    support = ((ratios >= SAME_DEPTH) & (ratios <= 1 / SAME_DEPTH)) @ votes
    # The level's usual depth settles a doubt, but a neighbour gives the exact figure.
    winner = int(np.argmax(support + 1e-6 * (loudest < len(lows))))
    back = float(backs[winner])
    front = max(float(np.append(fronts, 0.0)[loudest[winner]]), USUAL_PARTITION)
    trust = float(support[winner] / (votes.sum() + OTHER_VOTE / (1 + support[winner] ** 2)))

    wall = _wall_behind(row, low, high, (front + SHALLOWEST_ROOM, back / SAME_DEPTH))
    if wall is None:
        return Depth(front, back, trust * min(width / (SLENDER * back), 1.0) ** 2)
    at = float(wall[:, 1].mean())
    if wall[0, 0] > wall[1, 0]:  # It was seen from the left, so from inside the room.
        return Depth(front, at - USUAL_PARTITION / 2, max(trust, GLIMPSED_TRUST))
    usual_there = at >= back * SAME_DEPTH
    if at > back + THICKEST_PARTITION:
        return Depth(front, back, trust)
    return Depth(front, at - USUAL_PARTITION, trust if usual_there else min(trust, CORE_TRUST))
