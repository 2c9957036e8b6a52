"""The scans that have a place so far, as the nodes of one pose graph."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.alignment.correspondences import constraints
from comnsense_ros.server.alignment.plane import Points, Poses, as_rows
from comnsense_ros.server.alignment.pose_graph import Constraints, relax, springs
from comnsense_ros.server.alignment.submap import SAME_STOREY, LocalMap
from comnsense_ros.server.alignment.tracks import RIGID, Track

WANDER = (0.03, 0.005)
"""By this shift and turn a scan with a SLAM pose strays from its place in its track's frame."""
UNRELATED = (3.0, 0.1)  # between scans that no short way through the graph joins
PARTNERS = 8
GATES = (0.25, 0.12)  # m
_SAME_VIEW = 2.0  # m between the centres of two submaps
_LONGEST_SEARCH = 400  # nodes


class Atlas:
    """Nodes are all tracks' scans in a row, and then one for each track's frame.

    Only key scans are matched against. A place gets two, so another lap costs what the last did.
    """

    def __init__(self, tracks: Sequence[Track]) -> None:
        self.tracks = tracks
        self.submaps = [submap for track in tracks for submap in track.submaps]
        self.owners = np.arange(len(tracks)).repeat([len(track) for track in tracks])
        self.starts = np.searchsorted(self.owners, np.arange(len(tracks) + 1))
        reported = [*(t.reported for t in tracks), *(t.reported[0] for t in tracks)]
        self._reported, self.poses = Poses.joined(reported), Poses.joined(reported)
        self.held: dict[int, bool] = {}
        """This tells of each placed track whether it is in the anchor's own frame."""
        self.keys: Ints = np.empty(0, np.intp)
        self._laid = np.zeros(len(self.poses), bool)
        self._centres = np.array([submap.centre for submap in self.submaps])
        self._radii = np.array([submap.radius for submap in self.submaps])
        self._lengths = np.array([submap.length for submap in self.submaps])
        self._edges: list[list[tuple[int, float, float]]] = [[] for _ in self.submaps]
        self._origins: dict[int, Poses] = {}
        self._matched: list[Constraints] = []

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

    def lay(self, node: int, pose: Poses) -> None:
        self.poses[node], self._laid[node] = pose, True

    def offer(self, node: int) -> None:
        """The scan becomes a key scan, unless two that are about as rich show its place."""
        (distances,) = self._distances(
            self.centres(np.array([node])), self.poses.heights[[node]], self.keys
        )
        rich = self._lengths[self.keys] > 0.7 * self._lengths[node]
        if self._lengths[node] and np.count_nonzero(rich & (distances < _SAME_VIEW)) < 2:
            self.keys = np.append(self.keys, node)

    def centres(self, nodes: Ints) -> Points:
        return self.poses.apply(self._centres[nodes], nodes)

    def local_map(self, nodes: Ints) -> LocalMap:
        return LocalMap([self.submaps[node] for node in nodes], self.poses[nodes])

    def near(self, mine: LocalMap, among: Ints, reach: float = 0.5, most: int = PARTNERS) -> Ints:
        """Each submap names those that may overlap it most. A single one has them in order."""
        centres = mine.poses.apply(np.array([submap.centre for submap in mine.submaps]))
        gaps = self._distances(centres, mine.poses.heights, among) - self._radii[among] / 2
        radii = np.array([[submap.radius] for submap in mine.submaps])
        best = np.argsort(gaps, kind="stable")[:, :most]
        touches = np.take_along_axis(gaps - radii - self._radii[among] / 2, best, 1) < reach
        return among[list(dict.fromkeys(best[touches].tolist()))]

    def gaps(self, poses: Poses, among: Ints) -> Floats:
        """Each pose is this far from the nearest of some nodes, of which there may be none."""
        tree, rows = (
            as_rows(one.positions, one.heights * 1j) for one in (self.poses[among], poses)
        )
        return np.asarray(cKDTree(tree).query(rows)[0], float)

    def _distances(self, centres: Points, heights: Floats, among: Ints) -> Floats:
        on_storey = np.abs(heights[:, None] - self.poses.heights[among]) < SAME_STOREY
        return np.where(on_storey, np.abs(centres[:, None] - self.centres(among)), np.inf)

    def join(self, node: int, other: int, shift: float, turn: float) -> None:
        """Now `other` can be reached from `node`, with these standard deviations."""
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
        """The last match's error is shared out along its loop."""
        self._solve(self._matched, (1e3, 30.0, 3.0, 1.0))

    def adjust(self) -> None:
        """Every scan is fitted to its neighbours at once, from the faces that now correspond."""
        scans = np.flatnonzero(self._laid[: len(self.submaps)])
        for gate in GATES:
            parts = []
            for node in scans[:, None]:
                mine = self.local_map(node)
                if len(near := self.near(mine, self.keys[self.keys != node])):
                    parts.append(constraints(mine, self.local_map(near), gate).between(node, near))
            self._solve(parts, (1.0, 1.0))

    def _solve(self, matched: Sequence[Constraints], slacks: Sequence[float]) -> None:
        free, count = self._laid.copy(), len(self.submaps)
        steps, strays = np.ones((2, count, 2))
        framed = np.zeros(count, bool)
        for number, held in self.held.items():
            track, nodes = self.tracks[number], self.nodes(number)
            steps[nodes], strays[nodes] = track.step_sigmas, RIGID if track.rigid else WANDER
            framed[nodes[:1] if track.drifts else nodes] = True
            free[count + number] = not held
            free[nodes] &= not (held and track.rigid)
        laid = self._laid[:count]
        later = np.flatnonzero(laid[1:] & laid[:-1] & (self.owners[1:] == self.owners[:-1])) + 1
        scans = np.flatnonzero(framed & laid)
        graph = Constraints.joined([
            springs(self._reported, later - 1, later, steps[later]),
            springs(self._reported, count + self.owners[scans], scans, strays[scans], hinge=1.0),
            *matched,
        ])  # fmt: skip
        for slack in slacks:
            self.poses[:] = relax(self.poses, graph, free, slack)[0]
