"""Moves that join two spaces, for as long as that lowers the energy."""

from __future__ import annotations

import heapq
import math
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Ints
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.labelling.energy import FloorGraph, Part, parting_cost

MIN_PASSAGE = 0.05  # m of open boundary between two parts of one space


class _Link(NamedTuple):
    cost: float
    passable: float


def merge_parts(graph: FloorGraph, parts: list[Part], costs: Costs) -> Ints:
    """Label each part with the number of its space. This is greedy correlation clustering."""
    parts, merged = list(parts), np.arange(len(parts))
    links: list[dict[int, _Link]] = [{} for _ in parts]
    changed = graph.pairs.tolist()
    for (a, b), *link in zip(changed, graph.cost.tolist(), graph.passable.tolist(), strict=True):
        links[a][b] = links[b][a] = _Link(*link)

    def urgency(a: int, b: int) -> float | None:
        """The boundaries that are widest for their spaces go first, so doorways go last."""
        cost, passable = links[a][b]
        if passable < MIN_PASSAGE or parting_cost(cost, parts[a], parts[b], costs) <= 0:
            return None
        return -cost / math.sqrt(min(parts[a].area, parts[b].area) + 0.05)

    queue: list[tuple[float, int, int]] = []
    while changed or queue:
        for a, b in changed:
            if (rank := urgency(a, b)) is not None:
                heapq.heappush(queue, (rank, a, b))
        changed = []
        if not queue:
            break
        rank, a, b = heapq.heappop(queue)
        if b in links[a] and urgency(a, b) != rank:
            changed = [(a, b)]
        elif b in links[a]:
            gone, kept = (a, b) if len(links[a]) < len(links[b]) else (b, a)
            parts[kept], merged[gone] = parts[a].joined(parts[b]), kept
            changed = _hand_over(links, gone, kept)
    while np.any(merged[merged] != merged):
        merged = merged[merged]
    return np.unique(merged, return_inverse=True)[1]


def _hand_over(links: list[dict[int, _Link]], gone: int, kept: int) -> list[tuple[int, int]]:
    """Give the pairs whose boundary has changed."""
    moved, links[gone] = links[gone], {}
    del moved[kept], links[kept][gone]
    for other, link in moved.items():
        del links[other][gone]
        before = links[kept].get(other, _Link(0.0, 0.0))
        joint = _Link(link.cost + before.cost, link.passable + before.passable)
        links[kept][other] = links[other][kept] = joint
    return [(other, kept) for other in moved]
