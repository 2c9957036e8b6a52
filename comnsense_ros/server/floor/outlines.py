"""A region's polygon: the cells between its bounding lines that fit the evidence best."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import breadth_first_order, maximum_flow
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import lengths_of, lines_of, relative
from comnsense_ros.server.floor.bounds import Bounds

REACH = 2.0  # m that an outline may lie beyond the floor that was seen
# Costs, in square metres of free floor left out.
BARE_EDGE = 0.45  # a metre of outline on a line where no face was seen
ROUGH_EDGE = 1.0  # a metre of outline on no line at all
FACE_REWARD = 0.75  # a metre of sure wall: once for the floor before it, once for none behind
FOREIGN_FLOOR = 3.0  # a square metre of another region taken in
UNSEEN_FLOOR = -0.08  # a square metre that nobody saw, taken in: corners hide behind furniture
_PRECISION = 1e-4  # m
_FLOW_UNITS = 10_000


def fit_outline(rough: shapely.Polygon, foreign: BaseGeometry, bounds: Bounds) -> BaseGeometry:
    domain = rough.buffer(REACH, join_style="mitre", mitre_limit=1.5).simplify(0.4)
    lines = shapely.intersection(lines_of(bounds.lines), domain.buffer(0.01, 1))
    drawing = shapely.union_all([*lines, rough.boundary, domain.boundary], grid_size=_PRECISION)
    cells = shapely.orient_polygons(shapely.get_parts(shapely.polygonize([drawing])))
    inner = shapely.get_coordinates(shapely.point_on_surface(cells))
    areas = shapely.area(cells)
    own = shapely.contains_xy(rough, *inner.T)
    costs = np.where(own, -1.0, UNSEEN_FLOOR) * areas
    costs[~shapely.contains_xy(domain, *inner.T)] = 1e3
    shapely.prepare(foreign)
    taken = np.flatnonzero(~own & shapely.intersects(foreign, cells))
    costs[taken] += FOREIGN_FLOOR * shapely.area(shapely.intersection(cells[taken], foreign))
    edges, left, right = _edges(cells)
    lengths = lengths_of(edges)
    on_line = np.zeros(len(edges), bool)
    on_line[_lying_on(edges, bounds.lines)[0]] = True
    cut_costs = lengths * np.where(on_line, BARE_EDGE, ROUGH_EDGE)
    # A face pays for having the region before it and not behind it.
    rewards = FACE_REWARD * _support(edges, bounds)
    np.add.at(costs, left, -rewards)
    outer = right < 0
    np.add.at(costs, left[outer], cut_costs[outer] + 1e3)
    inside = _cheapest_set(costs, left[~outer], right[~outer], cut_costs[~outer])
    return shapely.coverage_union_all(cells[inside]) if inside.any() else shapely.Polygon()


def _edges(cells: NDArray[Any]) -> tuple[Floats, Ints, Ints]:
    """Every cell's directed edges, with the cell to the left and to the right (-1 for none)."""
    rings, cell_of_ring = shapely.get_rings(cells, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    corner = np.unique(points[:, 0] + 1j * points[:, 1], return_inverse=True)[1]
    first = np.flatnonzero(ring[:-1] == ring[1:])
    left = cell_of_ring[ring[first]]
    forth = corner[first] * len(points) + corner[first + 1]
    back = corner[first + 1] * len(points) + corner[first]
    order = np.argsort(forth)
    twin = order[np.searchsorted(forth[order], back).clip(max=len(order) - 1)]
    right = np.where(forth[twin] == back, left[twin], -1)
    return np.stack([points[first], points[first + 1]], axis=1), left, right


def _lying_on(edges: Floats, lines: Floats) -> tuple[Ints, Ints, Floats]:
    """Pairs of an edge and a line that it lies on, with the edge's ends along that line."""
    tree = shapely.STRtree(lines_of(edges))
    corners = np.concatenate([lines.min(axis=1) - 0.002, lines.max(axis=1) + 0.002], axis=1)
    line, edge = tree.query(shapely.box(*corners.T))
    along, off = relative(lines[line], edges[edge])
    on = np.abs(off).max(axis=1, initial=0) < 0.002
    return edge[on], line[on], along[on]


def _support(edges: Floats, bounds: Bounds) -> Floats:
    """Metres of sure wall on each edge; negative where it faces the other way."""
    edge, support, along = _lying_on(edges, bounds.supports)
    along = along.clip(0, lengths_of(bounds.supports)[support, None])
    metres = (along[:, 1] - along[:, 0]) * bounds.strengths[support]
    lengths = lengths_of(edges)
    return np.bincount(edge, metres, len(edges)).clip(-lengths, lengths)


def _cheapest_set(costs: Floats, first: Ints, second: Ints, cut_costs: Floats) -> Bools:
    """A minimum cut. Each cell in the set costs `costs`; each edge that leaves it, `cut_costs`."""
    count = len(costs)
    source, sink, cells = count, count + 1, np.arange(count)
    tails = np.concatenate([first, np.where(costs < 0, source, cells)])
    heads = np.concatenate([second, np.where(costs < 0, cells, sink)])
    capacity = np.rint(np.concatenate([cut_costs, np.abs(costs)]).clip(0, 1e4) * _FLOW_UNITS)
    graph = csr_matrix((capacity.astype(np.int32), (tails, heads)), shape=(count + 2, count + 2))
    spare = graph - maximum_flow(graph, source, sink).flow
    spare.eliminate_zeros()
    inside = np.zeros(count + 2, bool)
    inside[breadth_first_order(spare, source, return_predecessors=False)] = True
    return inside[:count]
