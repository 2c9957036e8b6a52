"""What a boundary between two spaces costs. Every move on the labelling asks this one formula."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.floor.costs import Costs

ROOM_AREA = 10.0  # m2: smaller spaces are ever rarer
ROOM_WIDTH = (1.4, 1.9)  # m: that of a passage, and that of the narrowest office
DOOR = 0.5  # m of open boundary that a person passes


@dataclass(frozen=True, eq=False)
class FloorGraph:
    """Parts of the floor, and the boundaries between them."""

    areas: Floats
    long_areas: Floats
    """The floor of each part that runs straight on for farther than a room does."""
    widths: Floats
    """The diameter of the largest circle of floor whose centre lies in each part."""
    pairs: Ints
    """The (n, 2) parts that face each other, directly or through a wall."""
    cost: Floats
    passable: Floats
    """The metres of each boundary where the floor is open."""
    unwalled: Floats
    """The (n, 3) metres that are no wall, and their sum as vectors at twice their angle."""

    def contracted(self, labels: Ints) -> FloorGraph:
        """Make one part of all that share a label."""
        count = int(labels.max(initial=0)) + 1
        low, high = np.sort(labels[self.pairs], axis=1).T
        between = low != high
        keys, which = np.unique(low[between] * count + high[between], return_inverse=True)
        sums = np.zeros((len(keys), 5))
        np.add.at(sums, which, np.column_stack([self.cost, self.passable, self.unwalled])[between])
        widths = np.zeros(count)
        np.maximum.at(widths, labels, self.widths)
        pairs = np.stack(np.divmod(keys, count), axis=1)
        areas, long = np.zeros((2, count))
        np.add.at(areas, labels, self.areas)
        np.add.at(long, labels, self.long_areas)
        return FloorGraph(areas, long, widths, pairs, sums[:, 0], sums[:, 1], sums[:, 2:])


class Part(NamedTuple):
    area: float
    width: float
    in_row: bool
    """It opens onto a hallway."""
    is_hallway: bool = False

    def joined(self, other: Part) -> Part:
        return Part(
            self.area + other.area,
            max(self.width, other.width),
            self.in_row or other.in_row,
            self.is_hallway or other.is_hallway,
        )


def parting_cost(boundary: float, first: Part, second: Part, costs: Costs) -> float:
    """Give the energy of two spaces with this boundary between them, less that of their union."""
    smaller = min(first.area, second.area)
    smallness = _smallness(first.area) + _smallness(second.area)
    cost = boundary + costs.space * (1 + smallness - _smallness(first.area + second.area))
    alike = max(first.width, second.width) < 2.5 * min(first.width, second.width)
    if not (first.is_hallway and second.is_hallway and alike):
        cost -= costs.width * min(first.width, second.width, math.sqrt(smaller))
    rooms = first.in_row + second.in_row
    if rooms == 2 or (rooms and (first.is_hallway or second.is_hallway)):
        width = min(part.width for part in (first, second) if part.in_row)
        roomy = min(max(width - ROOM_WIDTH[0], 0.0) / (ROOM_WIDTH[1] - ROOM_WIDTH[0]), 1.0)
        cost -= costs.row * min(math.sqrt(smaller) / 2, 1.0) * roomy
    return cost


def _smallness(area: float) -> float:
    return max(math.log(ROOM_AREA / (area + 0.05)), 0.0)
