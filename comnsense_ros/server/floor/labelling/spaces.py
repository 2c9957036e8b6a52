"""One labelling of a storey's cells, and the spaces that it gives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.evidence.grid import CELL
from comnsense_ros.server.floor.evidence.occupancy import Occupancy
from comnsense_ros.server.floor.evidence.openings import SeenOpening
from comnsense_ros.server.floor.labelling.arrangement import arrange
from comnsense_ros.server.floor.labelling.boundaries import floor_graph
from comnsense_ros.server.floor.labelling.moves import label_floor
from comnsense_ros.server.floor.labelling.outlines import OUTSIDE, fit_outlines, members_of
from comnsense_ros.server.floor.lines.wall_lines import WallLines

MIN_AREA = 1.0  # m2 of seen floor; less is the passage through a thick wall
NARROWEST = 0.8  # m, of a space that a person can turn round in
MIN_PATH = 0.6  # m walked in a space for it to count as entered
MIN_HOLE = 0.04  # m2
_PINCH = 0.004  # m
_STRAIGHT = 0.012  # m


@dataclass(frozen=True, eq=False)
class Outline:
    polygon: shapely.Polygon
    entered: bool
    mapped: float
    """The share of it that a map or a registered cloud shows, where nobody is known to walk."""
    seen: float
    """The share of it that rays crossed or ended in."""
    clutter: float
    """The share of it that obstacles take."""
    in_cloud: bool
    """Most of its floor is known from a registered cloud."""

    @property
    def is_sliver(self) -> bool:
        """A cloud also shows the floor in cupboards and behind them."""
        return self.in_cloud and not self.entered and self.polygon.buffer(-NARROWEST / 2).is_empty


def find_spaces(
    lines: WallLines, openings: list[SeenOpening], occupancy: Occupancy, costs: Costs
) -> list[Outline]:
    cells = arrange(lines.lines, lines.pieces, occupancy)
    graph = floor_graph(cells, lines, openings, occupancy, costs)
    centres = shapely.get_coordinates(shapely.centroid(cells.cells))
    labels = label_floor(graph, centres, lines.lines, costs)
    beside = labels[graph.pairs[graph.passable > 0]]
    parted = np.isin(labels, beside[beside[:, 0] != beside[:, 1]])
    labels[np.bincount(labels, graph.areas)[labels] < MIN_AREA] = OUTSIDE
    labels = fit_outlines(cells, labels, parted, lines, costs)
    walls = ndimage.maximum_filter(
        occupancy.grid.stroke(lines.pieces[lines.piece_wallness > 0.5]), 3
    )
    masks = occupancy.mapped, occupancy.free | occupancy.struck, occupancy.struck & ~walls
    walked, *shown = (cells.areas * cells.shares(mask) for mask in (occupancy.walked, *masks))
    from_cloud = cells.areas * (2 * cells.shares(cells.in_cloud) - cells.shares(occupancy.free))
    outlines = []
    for own in members_of(labels).values():
        polygon = plain_polygon(shapely.coverage_union_all(cells.cells[own]))
        if polygon.area >= MIN_AREA:
            mapped, seen, clutter = (float(areas[own].sum()) / polygon.area for areas in shown)
            entered = walked[own].sum() >= MIN_PATH * CELL
            outlines.append(
                Outline(polygon, entered, mapped, seen, clutter, from_cloud[own].sum() > 0)
            )
    return sorted(outlines, key=_reading_order)


def plain_polygon(shape: BaseGeometry) -> shapely.Polygon:
    """Edges that touch would cross once the plan is turned and rounded to millimetres."""
    whole = _largest(shapely.make_valid(shape))
    holes = [ring for ring in whole.interiors if shapely.Polygon(ring).area >= MIN_HOLE]
    polygon = _largest(shapely.Polygon(whole.exterior, holes).simplify(_STRAIGHT))
    if polygon.minimum_clearance <= _PINCH or not polygon.is_valid:
        core = polygon.buffer(-2 * _PINCH, join_style="mitre")
        polygon = _largest(core.buffer(1.5 * _PINCH, join_style="mitre").simplify(_PINCH / 4))
    return shapely.orient_polygons(polygon)


def _largest(shape: BaseGeometry) -> shapely.Polygon:
    parts = [part for part in shapely.get_parts(shape) if isinstance(part, shapely.Polygon)]
    return max(parts, key=lambda part: part.area, default=shapely.Polygon())


def _reading_order(outline: Outline) -> tuple[float, float]:
    x, y = outline.polygon.centroid.coords[0]
    return -round(y / 4), x
