"""The scans that have a place so far, as the nodes of one pose graph."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.pose_graph import Constraints, relax, seams, springs
from comnsense_ros.server.alignment.submap import SAME_STOREY
from comnsense_ros.server.alignment.tracks import RIGID, Track

WANDER = (0.03, 0.005)
"""By this shift and turn a scan with a SLAM pose strays from its place in its track's frame."""
UNRELATED = (3.0, 0.1)  # between scans that no short way through the graph joins
BATCH = 12
"""The number of scans in a row that are cached as one step."""
_LONGEST_SEARCH = 400  # nodes


class Atlas(Layout):
    """Nodes are all tracks' scans in a row, and then one for each track's frame."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self.tracks = tracks
        self.owners = np.arange(len(tracks)).repeat([len(track) for track in tracks])
        self.starts = np.searchsorted(self.owners, np.arange(len(tracks) + 1))
        reported = [*(t.reported for t in tracks), *(t.reported[0] for t in tracks)]
        self._reported = Poses.joined(reported)
        submaps = [submap for track in tracks for submap in track.submaps]
        super().__init__(submaps, Poses.joined([self._reported]), np.empty(0, np.intp))
        self.held: dict[int, bool] = {}
        """For each placed track, whether it is in the anchor's own frame."""
        self._laid = np.zeros(len(self.poses), bool)
        self._edges: list[list[tuple[int, float, float]]] = [[] for _ in self.submaps]
        self._origins: dict[int, Poses] = {}
        self._matched: list[Constraints] = []

    @property
    def memo_key(self) -> object:
        return self.tracks, self.poses, self.keys, list(self.held.items())

    def nodes(self, track: int) -> Ints:
        return np.arange(self.starts[track], self.starts[track + 1])

    def origin(self, track: int) -> Poses:
        frame = len(self.submaps) + track
        if self.held[track]:
            return self._origins[track]
        return self.poses[frame] @ self._reported[frame].inverse()

    def open(self, track: int, origin: Poses, held: bool) -> None:
        frame = len(self.submaps) + track
        self.poses[frame], self._laid[frame] = origin @ self._reported[frame], True
        self.held[track], self._origins[track] = held, origin

    def lay(self, node: int | Ints, pose: Poses) -> None:
        self.poses[node], self._laid[node] = pose, True

    def lift(self, nodes: Ints) -> None:
        self.poses[nodes], self._laid[nodes] = self._reported[nodes], False

    def join(self, node: int, other: int, shift: float, turn: float) -> None:
        """Add a link from `node` to `other`, with these standard deviations."""
        self._edges[node].append((other, shift**2, turn**2))

    def hold(self, matched: Constraints) -> None:
        self._matched.append(matched)

    def uncertainty(self, node: int, others: Ints) -> Floats:
        """(n, 2): the shift and turn by which `node` may be off, along the surest way to each."""
        wanted = set(others.tolist())
        found: dict[int, tuple[float, float]] = {}
        heap, here = [(0.0, 0.0, node)], self.poses.positions[node]
        while heap and wanted and len(found) < _LONGEST_SEARCH:
            shift, turn, at = heapq.heappop(heap)
            if at not in found:
                found[at] = math.sqrt(shift), math.sqrt(turn)
                wanted.discard(at)
                for other, more_shift, more_turn in self._edges[at]:
                    lever = abs((self.poses.positions[at] + self.poses.positions[other]) / 2 - here)
                    cost = shift + more_shift + more_turn * lever**2
                    heapq.heappush(heap, (cost, turn + more_turn, other))
        return np.array([found.get(other, UNRELATED) for other in others.tolist()]).reshape(-1, 2)

    def close_loop(self) -> None:
        """Share the last match's error out along its loop."""
        self.solve(
            self._matched, (1e3, 30.0, 3.0, 1.0), {n for n, is_held in self.held.items() if is_held}
        )

    def floors(self) -> Iterator[tuple[Atlas, Ints]]:
        """Split the placed tracks where no scan is on a storey with any above it.

        Each part comes with its nodes' numbers here.
        """
        heights = self.poses.heights[: len(self.submaps)]
        placed = np.array(sorted(self.held))
        lows, highs = (
            f.reduceat(heights, self.starts[:-1])[placed] for f in (np.minimum, np.maximum)
        )
        order = np.argsort(lows, kind="stable")
        is_apart = lows[order][1:] - np.maximum.accumulate(highs[order])[:-1] >= SAME_STOREY
        for group in np.split(placed[order], np.flatnonzero(is_apart) + 1):
            numbers = np.sort(group)
            scans = np.flatnonzero(np.isin(self.owners, numbers))
            nodes = np.append(scans, len(self.submaps) + numbers)
            part = Atlas([self.tracks[number] for number in numbers])
            part.lay(np.arange(len(nodes)), self.poses[nodes])
            part.held = dict(enumerate(self.held[number] for number in numbers.tolist()))
            part._origins = dict(enumerate(self._origins[number] for number in numbers.tolist()))
            part.keys = np.searchsorted(scans, self.keys[np.isin(self.owners[self.keys], numbers)])
            yield part, nodes

    def batches(self) -> Iterator[tuple[Layout, Ints, Ints]]:
        """Give a few scans at a time, in a layout with the key scans around them.

        The layout comes with the scans' numbers in it, and with all its nodes' numbers here.
        """
        for number in range(len(self.tracks)):
            for own in in_batches(self.nodes(number)):
                keys = self.keys_around(own, self.poses[own])
                part, nodes = self.part(keys, np.setdiff1d(own, keys))
                yield part, np.argmax(own[:, None] == nodes, axis=1), nodes

    def solve(
        self, matched: Sequence[Constraints], slacks: Sequence[float], rigid: Collection[int]
    ) -> None:
        """Relax the pose graph. A map among `rigid` moves as a whole, or not at all if held."""
        free, count = self._laid.copy(), len(self.submaps)
        steps, strays = np.ones((2, count, 2))
        framed, walked, parts = np.zeros(count, bool), self._laid[:count].copy(), [*matched]
        for number, held in self.held.items():
            track, nodes = self.tracks[number], self.nodes(number)
            steps[nodes], strays[nodes] = track.step_sigmas, WANDER
            framed[nodes[:1] if track.drifts else nodes] = True
            free[count + number] = not held
            if not track.is_map:
                continue
            walked[nodes] = False
            if number in rigid:
                strays[nodes], free[nodes] = RIGID, not held
            else:
                strays[nodes] = np.divide(WANDER, 2) if held else UNRELATED
                parts.append(seams(track.reported).between(nodes, nodes))
        later = np.flatnonzero(walked[1:] & walked[:-1] & (self.owners[1:] == self.owners[:-1])) + 1
        scans = np.flatnonzero(framed & self._laid[:count])
        graph = Constraints.joined([
            springs(self._reported, later - 1, later, steps[later]),
            springs(self._reported, count + self.owners[scans], scans, strays[scans], hinge=1.0),
            *parts,
        ])  # fmt: skip
        for slack in slacks:
            self.poses[:] = relax(self.poses, graph, free, slack)[0]


def in_batches(numbers: Ints) -> list[Ints]:
    return [numbers[first : first + BATCH] for first in range(0, len(numbers), BATCH)]
