"""Submaps at poses, and which of them lie near each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.alignment.plane import Points, Poses, as_rows
from comnsense_ros.server.alignment.submap import SAME_STOREY, Neighbourhood, Submap

PARTNERS = 8
TOUCHING = 0.5  # m between the circles round two submaps
_SAME_VIEW = 2.0  # m between the centres of two submaps


class Layout:
    """Submaps at poses. Only key scans are matched against, and each place has two."""

    def __init__(self, submaps: Sequence[Submap], poses: Poses, keys: Ints) -> None:
        self.submaps, self.poses, self.keys = submaps, poses, keys

    @property
    def memo_key(self) -> object:
        return self.submaps, self.poses, self.keys

    @cached_property
    def _centres(self) -> Points:
        return np.array([submap.centre for submap in self.submaps], complex)

    @cached_property
    def _radii(self) -> Floats:
        return np.array([submap.radius for submap in self.submaps], float)

    @cached_property
    def _lengths(self) -> Floats:
        return np.array([submap.length for submap in self.submaps], float)

    def part(self, keys: Ints, others: Ints | None = None) -> tuple[Layout, Ints]:
        """Give the layout of some key scans and then some others, and its nodes' numbers here."""
        nodes = keys if others is None else np.append(keys, others)
        submaps = [self.submaps[node] for node in nodes.tolist()]
        return Layout(submaps, self.poses[nodes], np.arange(len(keys))), nodes

    def keys_around(self, nodes: Ints, poses: Poses, reach: float = TOUCHING) -> Ints:
        """Give the key scans that may come within `reach` of `nodes`, if those lie at `poses`."""
        heights = self.poses.heights.take(self.keys)
        low, high = poses.heights.min() - SAME_STOREY, poses.heights.max() + SAME_STOREY
        keys = self.keys[(low < heights) & (heights < high)]
        apart = np.abs(poses.apply(self._centres[nodes])[:, None] - self.centres(keys))
        gaps = (apart - self._radii[nodes, None]).min(axis=0) - self._radii[keys]
        near: Ints = keys[gaps < max(reach, _SAME_VIEW)]
        return near

    def offer(self, node: int) -> None:
        """Make the scan a key scan, unless two with about as much wall show its place."""
        (distances,) = self._distances(
            self.centres(np.array([node])), self.poses.heights[[node]], self.keys
        )
        rich = self._lengths[self.keys] > 0.7 * self._lengths[node]
        if self._lengths[node] and np.count_nonzero(rich & (distances < _SAME_VIEW)) < 2:
            self.keys = np.append(self.keys, node)

    def cover(self, radius: float) -> Iterator[Ints]:
        """Groups of key scans that overlap, each on one storey and within `radius` of one scan."""
        left = np.ones(len(self.keys), bool)
        while left.any():
            middle = self.keys[[left.argmax()]]
            (apart,) = self._distances(self.centres(middle), self.poses.heights[middle], self.keys)
            left &= apart > radius * (1.0 if (apart[left] < radius).all() else 0.7)
            yield self.keys[apart < radius]

    def centres(self, nodes: Ints) -> Points:
        return self.poses.apply(self._centres[nodes], nodes)

    def neighbourhood(self, nodes: Ints) -> Neighbourhood:
        return Neighbourhood([self.submaps[node] for node in nodes], self.poses[nodes])

    def near(
        self, mine: Neighbourhood, among: Ints, reach: float = TOUCHING, most: int = PARTNERS
    ) -> Ints:
        """The nodes `among` that may overlap each of my submaps most, nearest first."""
        centres = mine.poses.apply(np.array([submap.centre for submap in mine.submaps]))
        gaps = self._distances(centres, mine.poses.heights, among) - self._radii[among] / 2
        radii = np.array([[submap.radius] for submap in mine.submaps])
        best = np.argsort(gaps, kind="stable")[:, :most]
        touches = np.take_along_axis(gaps - radii - self._radii[among] / 2, best, 1) < reach
        return among[list(dict.fromkeys(best[touches].tolist()))]

    def gaps(self, poses: Poses, among: Ints) -> Floats:
        """The distance from each pose to the nearest of the nodes `among`."""
        from scipy.spatial import cKDTree

        tree, rows = (
            as_rows(one.positions, one.heights * 1j) for one in (self.poses[among], poses)
        )
        return np.asarray(cKDTree(tree).query(rows)[0], float)

    def _distances(self, centres: Points, heights: Floats, among: Ints) -> Floats:
        on_storey = np.abs(heights[:, None] - self.poses.heights[among]) < SAME_STOREY
        return np.where(on_storey, np.abs(centres[:, None] - self.centres(among)), np.inf)
