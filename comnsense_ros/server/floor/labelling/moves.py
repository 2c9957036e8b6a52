"""Which space each cell of floor belongs to."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.labelling.energy import DOOR, FloorGraph, Part
from comnsense_ros.server.floor.labelling.merging import merge_parts
from comnsense_ros.server.floor.labelling.partitions import MIN_PART, follow_partitions

HALLWAY_AREA = 10.0  # m2, at least
HALLWAY_SHAPE = 5.0  # its area over the square of its width, at least
HALLWAY_WIDTH = 4.5  # m, at most, of a stretch that has few doors
LONG_SHARE = 0.65  # of such a stretch, whose floor runs far
HALLWAY_DOORS = 3  # at least; a space of any shape needs twice as many


def label_floor(graph: FloorGraph, centres: Floats, lines: Floats, costs: Costs) -> Ints:
    # At first any part may be a room of a row. What joins even so shows where the hallways are.
    cells = [
        Part(*part, True) for part in zip(graph.areas.tolist(), graph.widths.tolist(), strict=True)
    ]
    labels = _merge_again(graph, merge_parts(graph, cells, costs), costs)
    hallway = _hallways(graph.contracted(labels))[labels]
    return _merge_again(
        graph, follow_partitions(graph, labels, hallway, centres, lines, costs), costs
    )


def _merge_again(graph: FloorGraph, labels: Ints, costs: Costs) -> Ints:
    spaces = graph.contracted(labels)
    hallway = _hallways(spaces)
    doors = spaces.pairs[spaces.passable >= DOOR]
    in_row = np.isin(np.arange(len(hallway)), doors[hallway[doors[:, ::-1]]]) & ~hallway
    columns = (spaces.areas, spaces.widths, in_row, hallway)
    parts = list(map(Part, *(column.tolist() for column in columns)))
    return merge_parts(spaces, parts, costs)[labels]


def _hallways(spaces: FloorGraph) -> Bools:
    doors = spaces.pairs[spaces.passable >= DOOR]
    counts = np.bincount(
        doors[spaces.areas[doors[:, ::-1]] > MIN_PART], minlength=len(spaces.areas)
    )
    is_long = spaces.areas >= HALLWAY_SHAPE * spaces.widths**2
    serves = (spaces.areas >= HALLWAY_AREA) & (counts >= HALLWAY_DOORS * (2 - is_long))
    runs_on = (spaces.long_areas > LONG_SHARE * spaces.areas) & (spaces.widths < HALLWAY_WIDTH)
    return serves | runs_on
