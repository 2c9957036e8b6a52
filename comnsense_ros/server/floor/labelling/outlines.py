"""Moves that give a space the cells which fit its floor and its walls best, by a minimum cut."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import ndimage
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import breadth_first_order, connected_components, maximum_flow

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import ranks
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.labelling.arrangement import Arrangement
from comnsense_ros.server.floor.lines.wall_lines import WallLines

OUTSIDE = -1
REACH = 2.0  # m that an outline may lie beyond the floor that was seen
ROUGH_EDGE = 2.2  # times the cost of an outline, where it follows no line
GAP_SUPPORT = 0.35  # of a wall, that its line has in a gap
HIDDEN = 10  # pixels from the seen floor, within which furniture may hide more of it
_FLOW_UNITS = 10_000


def fit_outlines(
    cells: Arrangement, labels: Ints, parted: Bools, lines: WallLines, costs: Costs
) -> Ints:
    """Each space in turn trades cells with the outside, so that no two can ever overlap.

    Floor that was `parted` from its neighbours is theirs no more if its own space gives it up.
    """
    on_line = cells.along(lines.lines, np.ones(len(lines.lines))) > 0
    cut_costs = costs.outline * np.where(on_line, cells.lengths, ROUGH_EDGE * cells.lengths)
    support = cells.along(
        np.concatenate([lines.pieces, lines.gaps.ends]),
        np.concatenate([lines.piece_wallness, GAP_SUPPORT * lines.gaps.wallness]),
        signed=True,
    )
    floor = cells.areas * cells.free
    far = cells.areas * (1 - cells.shares(ndimage.maximum_filter(lines.floor, 2 * HIDDEN + 1)))
    cell_costs = costs.far * far - floor - costs.unseen * (cells.areas - floor - far)
    # A face pays for having the space before it and not behind it.
    cell_costs -= costs.face * np.bincount(cells.left, support, len(labels))

    first_edge = np.searchsorted(cells.left, np.arange(len(labels) + 1))
    tree, bounds = shapely.STRtree(cells.cells), shapely.bounds(cells.cells)
    first_labels = labels
    labels, place = labels.copy(), np.full(len(labels) + 1, -1)
    members = members_of(labels)
    order = sorted(members, key=lambda label: (cells.areas[members[label]].sum(), label))
    reaches = {}
    for label, own in members.items():
        low, high = bounds[own, :2].min(axis=0) - REACH, bounds[own, 2:].max(axis=0) + REACH
        reaches[label] = np.sort(tree.query(shapely.box(*low, *high)))
    for label in order * 2:
        near = reaches[label]
        near = near[(labels[near] == label) | (labels[near] == OUTSIDE)]
        left, rank = ranks(first_edge[near + 1] - first_edge[near])
        edge = first_edge[near][left] + rank
        place[near] = np.arange(len(near))
        right = place[cells.right[edge]]
        place[near] = -1
        inner = right >= 0
        own_costs = cell_costs[near] + np.bincount(left, cut_costs[edge] * ~inner, len(near))
        own_costs += 2 * floor[near] * (parted[near] & (first_labels[near] != label))
        was = labels[near] == label
        left, right = left[inner], right[inner]
        inside = _cheapest_set(own_costs, left, right, cut_costs[edge][inner])
        joined = inside[left] & inside[right]
        graph = csr_matrix((np.ones(joined.sum()), (left[joined], right[joined])), (len(near),) * 2)
        part = connected_components(graph, directed=False)[1]
        held = np.bincount(part, floor[near] * (was & inside), 1)
        labels[near] = np.where((part == held.argmax()) & (held.max() > 0), label, OUTSIDE)
    return labels


def members_of(labels: Ints) -> dict[int, Ints]:
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    groups = zip(found.tolist(), np.split(order, starts[1:]), strict=False)
    return {label: own for label, own in groups if label != OUTSIDE}


def _cheapest_set(costs: Floats, first: Ints, second: Ints, cut_costs: Floats) -> Bools:
    """Each cell in the set costs `costs`, and each edge that leaves it `cut_costs`."""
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
