"""The middle lines of a level's free floor, as far as a round robot fits along them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.delaunay import triangulated
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, lines_of, ranks
from comnsense_ros.core.model.free_floor import FreeFloor
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.spurs import Spurs, automatic_doors

SPACINGS = (0.1, 0.2)
"""Of the samples of the floor's edge, from which the middle lines are found."""
SAMPLES = (20_000, 300_000)
"""Past the first count the spacing grows to its second value, and past the second beyond it."""


@dataclass(frozen=True, eq=False)
class Roadmap:
    radius: float
    nodes: Floats
    clearances: Floats
    """From each node to the edge of the free floor."""
    links: Ints
    """(n, 2) pairs of nodes."""
    regions: Ints
    """Links lead between the nodes of one region. Region 0 has the most floor."""
    edge: shapely.STRtree
    leaves: shapely.STRtree
    """The automatic doors, which only their own lanes cross."""
    index: shapely.STRtree
    """Of the nodes on middle lines. Those of spurs come after them."""
    places: dict[str, int]
    """The node of each station and lift that has one."""

    def nodes_in(self, outline: shapely.Polygon) -> Ints:
        return np.sort(self.index.query(outline, predicate="contains"))

    def keeps_clear(self, start: Floats, end: Floats, distance: float) -> bool:
        return bool(_clear(self.edge, self.leaves, np.array([[start, end]]), distance)[0])


def roadmap_of(level: Level, radius: float) -> Roadmap:
    floor = FreeFloor(level)
    edge = shapely.STRtree(lines_of(floor.edges))
    nodes, clearances, links = _medial_axis(floor, radius)
    leaves = shapely.STRtree(lines_of(ends_of(automatic_doors(level))))
    links = links[_clear(edge, leaves, nodes[links], radius)]
    used, links = np.unique(links, return_inverse=True)
    nodes, clearances, links = nodes[used], clearances[used], links.reshape(-1, 2)
    index = shapely.STRtree(np.asarray(shapely.points(nodes)))
    spurs = Spurs(level, floor, edge, index, radius)
    nodes = np.vstack([nodes, *spurs.points])
    clearances = np.append(clearances, [radius] * len(spurs.points))
    links = np.vstack([links, *spurs.links])

    graph = coo_matrix((np.ones(len(links)), links.T), (len(nodes), len(nodes)))
    count, regions = connected_components(graph, directed=False)
    areas = lengths_of(nodes[links]) * clearances[links[:, 0]]
    order = np.argsort(-np.bincount(regions[links[:, 0]], areas, count), kind="stable")
    regions = np.argsort(order)[regions]
    return Roadmap(radius, nodes, clearances, links, regions, edge, leaves, index, spurs.places)


def _medial_axis(floor: FreeFloor, radius: float) -> tuple[Floats, Floats, Ints]:
    if not len(floor.edges):
        return np.empty((0, 2)), np.empty(0), np.empty((0, 2), np.intp)
    length = lengths_of(floor.edges).sum()
    spacing = max(float(np.clip(length / SAMPLES[0], *SPACINGS)), length / SAMPLES[1])
    counts = np.ceil(lengths_of(floor.edges) / spacing).astype(int)
    edge, rank = ranks(counts)
    start, end = floor.edges[edge].transpose(1, 0, 2)
    triangles, beyond = triangulated(start + (end - start) * (rank / counts[edge])[:, None])
    # The centres of the triangles' circles are the vertices of the Voronoi diagram.
    first, second, third = (triangles @ (1, 1j)).T
    second, third = second - first, third - first
    twice_area = (second.conj() * third).imag.clip(1e-12)
    spokes = (abs(second) ** 2 * third - abs(third) ** 2 * second) / (2j * twice_area)
    roomy = np.flatnonzero((abs(spokes) >= radius) & (abs(spokes) < length))
    centres, one, merged = np.unique((first + spokes)[roomy].round(3), True, True)
    nodes = np.column_stack([centres.real, centres.imag])
    numbers = np.full(len(first) + 1, -1)
    numbers[roomy] = np.where(floor.holds(nodes)[merged], merged, -1)
    low, high = np.repeat(numbers[roomy], 3), numbers[beyond[roomy]].ravel()
    pairs = np.unique((low * len(nodes) + high)[(low >= 0) & (low < high)])
    return nodes, abs(spokes)[roomy][one], np.column_stack(np.divmod(pairs, max(len(nodes), 1)))


def _clear(edge: shapely.STRtree, leaves: shapely.STRtree, ends: Floats, distance: float) -> Bools:
    clear, lines = np.ones(len(ends), dtype=bool), lines_of(ends)
    clear[edge.query(lines, "dwithin", distance)[0]] = False
    clear[leaves.query(lines, "intersects")[0]] = False
    return clear
