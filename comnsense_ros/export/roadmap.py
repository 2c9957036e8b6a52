"""The middle lines of a level's free floor, as far as a round robot fits along them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.raster import polygon_edges
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, lines_of
from comnsense_ros.core.model.free_floor import free_floor
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.spurs import Spurs, automatic_doors

SPACINGS = (0.1, 0.2)
"""Of the samples of the floor's edge, from which the middle lines are found."""
SAMPLES = (20_000, 300_000)
"""Past the first count the spacing grows to its second value, and past the second beyond it."""
_JITTER = 1e-4  # m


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
    floor = free_floor(level)
    edge = shapely.STRtree(lines_of(polygon_edges(list(shapely.get_parts(floor)))))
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


def _medial_axis(floor: BaseGeometry, radius: float) -> tuple[Floats, Floats, Ints]:
    if not floor.area:
        return np.empty((0, 2)), np.empty(0), np.empty((0, 2), np.intp)
    # Qhull loses precision far from the origin.
    corner = np.array(floor.bounds[:2])
    spacing = max(float(np.clip(floor.length / SAMPLES[0], *SPACINGS)), floor.length / SAMPLES[1])
    samples = shapely.get_coordinates(shapely.segmentize(floor.boundary, spacing)) - corner
    sites = np.unique(samples @ (1, 1j))
    # Samples of parallel walls lie on common circles, which Qhull merges slowly and unreliably.
    sites += np.random.default_rng(0).uniform(-_JITTER, _JITTER, (len(sites), 2)) @ (1, 1j)
    mesh = Delaunay(np.column_stack([sites.real, sites.imag]))
    # The centres of the triangles' circles are the vertices of the Voronoi diagram.
    first, second, third = sites[mesh.simplices].T
    second, third = second - first, third - first
    twice_area = (second.conj() * third).imag
    is_flat = np.abs(twice_area) < 1e-9
    spokes = (abs(second) ** 2 * third - abs(third) ** 2 * second) / (
        2j * np.where(is_flat, 1, twice_area)
    )
    centres, one, merged = np.unique((first + spokes + complex(*corner)).round(3), True, True)
    nodes = np.column_stack([centres.real, centres.imag])
    clearances = np.where(is_flat, 0, abs(spokes))[one]
    triangle, side = np.nonzero(mesh.neighbors > np.arange(len(first))[:, None])
    low, high = np.sort(merged[[triangle, mesh.neighbors[triangle, side]]], axis=0)
    links = np.column_stack(np.divmod(np.unique(low * len(nodes) + high), len(nodes)))
    fits = clearances >= radius
    shapely.prepare(floor)
    fits[fits] = shapely.contains_xy(floor, *nodes[fits].T)
    return nodes, clearances, links[fits[links].all(axis=1) & (links[:, 0] != links[:, 1])]


def _clear(edge: shapely.STRtree, leaves: shapely.STRtree, ends: Floats, distance: float) -> Bools:
    clear, lines = np.ones(len(ends), dtype=bool), lines_of(ends)
    clear[edge.query(lines, "dwithin", distance)[0]] = False
    clear[leaves.query(lines, "intersects")[0]] = False
    return clear
