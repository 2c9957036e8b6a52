"""What was seen between neighbouring cells of floor, and so what a boundary there costs."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.evidence.grid import CELL
from comnsense_ros.server.floor.evidence.occupancy import Occupancy
from comnsense_ros.server.floor.evidence.openings import SeenOpening
from comnsense_ros.server.floor.evidence.surfaces import Surface
from comnsense_ros.server.floor.labelling.arrangement import Arrangement
from comnsense_ros.server.floor.labelling.energy import FloorGraph
from comnsense_ros.server.floor.labelling.probes import Layer, Probes, cast_probes
from comnsense_ros.server.floor.lines.sight_lines import HALLWAY_RUN, free_runs, runs_through
from comnsense_ros.server.floor.lines.wall_lines import WallLines

MIN_FREE = 0.35  # of a cell, for it to be floor
FURNITURE_SIZE = (3.0, 6.0)  # m across what stands alone: surely furniture, and surely not
ISLAND = 1.6  # m across: what is smaller and stands alone narrows no room
NEAR_TRACE = 0.5  # m
BESIDE = 0.35  # m from a boundary, where the floor along it is looked at
ROOM_RUN = 7.0  # m of straight floor; most rooms are shorter


def floor_graph(
    cells: Arrangement,
    lines: WallLines,
    openings: list[SeenOpening],
    occupancy: Occupancy,
    costs: Costs,
) -> FloorGraph:
    is_floor, pricing = cells.free >= MIN_FREE, _Pricing(cells, lines, openings, occupancy, costs)
    pairs, rows = [np.empty((0, 2), np.intp)], [np.empty((0, 7))]
    for probes in cast_probes(cells, occupancy.grid, is_floor):
        pairs.append(np.stack([cells.left[probes.edge], probes.other], axis=1))
        # Both cells probe the boundary, so each counts half.
        rows.append(pricing.of(probes) * probes.metres[:, None] / 2)
    facing, table = np.concatenate(pairs), np.concatenate(rows)
    areas = cells.areas * cells.free * is_floor
    long, probed = (np.bincount(facing[:, 0], own, len(areas)) for own in table.T[5:])
    return FloorGraph(
        areas,
        areas * long / (probed + 1e-9),
        _widths(cells, lines),
        facing,
        table[:, 0],
        table[:, 1],
        table[:, 2:5],
    ).contracted(np.arange(len(is_floor)))


class _Pricing:
    def __init__(
        self,
        cells: Arrangement,
        lines: WallLines,
        openings: list[SeenOpening],
        occupancy: Occupancy,
        costs: Costs,
    ) -> None:
        self._occupancy, self._costs = occupancy, costs
        grid, lengths, gaps = occupancy.grid, cells.lengths, lines.gaps
        seen: list[Surface | SeenOpening] = [*lines.surfaces, *openings]
        on_edges = cells.along(
            np.concatenate([lines.pieces, ends_of(openings)]),
            np.append(lines.piece_wallness, [one.wallness for one in openings]),
        )
        self._walls = Layer(
            grid, ends_of(seen), np.array([one.wallness for one in seen]), on_edges / lengths
        )
        self._gaps, self._doors = (
            Layer(grid, gaps.ends, weights, cells.along(gaps.ends, weights) / lengths)
            for weights in (gaps.wallness, gaps.doorness)
        )
        self._extents = _extents(grid.stroke(lines.pieces) | ~occupancy.free)
        near_trace = ndimage.maximum_filter(occupancy.walked, 2 * round(NEAR_TRACE / CELL) + 1)
        self._traffic = near_trace.astype(np.int8) - ~(near_trace | occupancy.mapped)
        self._in_cloud = cells.in_cloud
        doorways = [
            gaps.ends[gaps.doorness > 0.5],
            ends_of(one for one in openings if one.wallness == 1),
        ]
        self._floor = lines.floor & ~ndimage.binary_dilation(grid.stroke(np.concatenate(doorways)))

    def of(self, probes: Probes) -> Floats:
        """Give the columns of a FloorGraph for a metre of boundary at each probe."""
        costs = self._costs
        wall, gap, door = (layer.met_by(probes) for layer in (self._walls, self._gaps, self._doors))
        rest = 1 - wall
        gap = np.where(probes.depth > 0, gap, gap / np.maximum(rest, 0.1)).clip(0, 1)
        passable = (self._occupancy.clear[probes.pixels] | ~probes.reached(0.1)).all(axis=1)
        extent = (self._extents[probes.pixels] * probes.reached(0.05)).max(axis=1)
        alone = np.interp(extent, FURNITURE_SIZE, (1, 0))
        across_hallway, beside_hallway, long = self._by_hallway(probes)

        # A cloud would have shown the frame of a glass front, so its floor is surely open.
        is_open = self._in_cloud[probes.pixels][:, 1]
        open_cost = (1 - (1 - costs.gap) * gap) * np.where(beside_hallway & ~is_open, costs.gap, 1)
        open_cost += costs.through * across_hallway * (1 - door)
        open_cost *= 1 + costs.walked * np.where(is_open, 1, self._traffic[probes.pixels][:, 1])
        shut_cost = costs.furniture * alone - costs.blocked * (1 - alone)
        cost = rest * np.where(passable, open_cost, shut_cost)
        cost -= costs.wall * np.minimum(wall + door, 1.0)
        turn = rest * (probes.along @ (1, 1j)) ** 2
        return np.stack(
            [cost, rest * passable, rest, turn.real, turn.imag, long, np.ones_like(rest)], axis=1
        )

    def _by_hallway(self, probes: Probes) -> tuple[Bools, Bools, Bools]:
        grid, inward = self._occupancy.grid, left_of(probes.along)
        sides = (
            probes.spots + BESIDE * inward,
            probes.spots - (probes.depth + BESIDE)[:, None] * inward,
        )
        runs = free_runs(self._floor, grid, np.stack(sides), probes.along).sum(axis=0)
        shorter, longer = np.sort(runs, axis=0)
        across = free_runs(self._floor, grid, sides[0], inward)
        crossing = across.sum(axis=0)
        return (
            runs_through(across) & (longer < crossing) & (shorter < ROOM_RUN),
            (longer > np.maximum(crossing, HALLWAY_RUN)) & (shorter < ROOM_RUN),
            np.maximum(runs[0], crossing) > HALLWAY_RUN,
        )


def _extents(solid: Bools) -> Floats:
    """Give each solid pixel the size of all that it is joined to, and each free one 0."""
    blobs = ndimage.label(solid, np.ones((3, 3)))[0]
    sizes = [max(r.stop - r.start, c.stop - c.start) for r, c in ndimage.find_objects(blobs)]
    extents: Floats = (np.array([0, *sizes], np.float32) * CELL)[blobs]
    return extents


def _widths(cells: Arrangement, lines: WallLines) -> Floats:
    floor = _extents(~lines.floor) <= ISLAND
    widths = np.zeros(len(cells.cells) + 1)
    np.maximum.at(widths, cells.cell_at[floor], ndimage.distance_transform_edt(floor)[floor])
    return 2 * CELL * widths[:-1]
