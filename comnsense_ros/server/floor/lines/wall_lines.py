"""The straight lines along which a space may end.

A wall is seen as pieces, with doors, glass and furniture between them. Pieces in a row make one
line, which is followed across its gaps and on past its ends until it meets another wall.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    extended,
    lengths_of,
    near_pairs,
    relative,
    ring_edges,
)
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.evidence.occupancy import Occupancy
from comnsense_ros.server.floor.evidence.openings import SeenOpening
from comnsense_ros.server.floor.evidence.surfaces import Surface, wallness
from comnsense_ros.server.floor.lines.collinear import (
    Collinear,
    group_collinear,
    local_axes,
    skew_from,
)
from comnsense_ros.server.floor.lines.gaps import Gaps, find_gaps

EXTENSION = (0.3, 2.0), (1.0, 6.0)
"""The metres that were seen of a square line, and how far it then runs past its pieces."""
FURNITURE_DEPTH = (0.12, 1.05)  # m from the front of a shelf or cupboard to its wall
MIN_WALL = (0.38, 0.12)  # m of sure wall that make a line: an oblique one, and a square one
OBLIQUE = 0.4  # how much less often than furniture a wall stands askew
SURE_WALL = 0.7
CUPBOARD_FRONT = 0.1  # its wallness
MIN_BARE_EDGE = 0.7  # m of the free floor's edge that get a line with no face


@dataclass(frozen=True, eq=False)
class WallLines:
    """Every segment has its space on the left."""

    lines: Floats
    """They are (n, 2, 2), and reach past what was seen of them."""
    surfaces: list[Surface]
    """All surfaces, judged again now that their lines are known."""
    pieces: Floats
    """The stretches of the lines that were seen."""
    piece_wallness: Floats
    gaps: Gaps
    floor: Bools
    """The raster's free cells that no likely wall stands on."""


def find_wall_lines(
    surfaces: list[Surface], openings: list[SeenOpening], occupancy: Occupancy, costs: Costs
) -> WallLines:
    ends, odds = ends_of(surfaces), np.zeros(len(surfaces))
    groups = list(group_collinear(surfaces))
    for group in groups:
        odds[group.members] = [_in_line(surfaces[k], group, costs) for k in group.members]
    groups = [g for g in groups if odds[g.members] @ lengths_of(g.pieces) >= MIN_WALL[g.square]]
    seen = np.array([group.seen for group in groups])
    walls = ends[(odds >= SURE_WALL) & (lengths_of(ends) > 1.0)]
    reach = np.interp(seen * [group.square for group in groups], *EXTENSION)
    lines = _extend(np.reshape([group.span for group in groups], (-1, 2, 2)), reach, walls)

    members = np.concatenate([np.empty(0, np.intp), *(group.members for group in groups)])
    pieces = np.concatenate([np.empty((0, 2, 2)), *(group.pieces for group in groups)])
    own_line = np.zeros(len(surfaces))
    own_line[members] = np.repeat(seen, [len(group.members) for group in groups])
    fronts = _fronts(ends, own_line, lines, seen)
    odds[fronts[odds[fronts] < 1]] = CUPBOARD_FRONT

    likely = occupancy.grid.stroke(ends[odds >= 0.5])
    clear = occupancy.free & ~likely
    gaps = find_gaps(groups, odds, likely, clear, occupancy.grid)
    guesses = _extend(_bare_edges(occupancy, pieces, ends), np.array(2.0), walls)
    framed = ends_of(opening for opening in openings if opening.wallness)
    return WallLines(
        np.concatenate([lines, guesses, extended(framed, 0.4), extended(gaps.fronts, 0.3)]),
        [replace(one, wallness=own) for one, own in zip(surfaces, odds.tolist(), strict=True)],
        pieces,
        odds[members],
        gaps,
        clear,
    )


def _in_line(surface: Surface, line: Collinear, costs: Costs) -> float:
    """Pieces in a row count as one long face, as far as they fill their line."""
    run = line.seen * min(line.seen / float(lengths_of(line.span)), 1.0)
    likely = max(surface.wallness, wallness(surface, run, costs))
    return likely if line.square else likely * OBLIQUE / (likely * OBLIQUE + (1 - likely))


def _extend(spans: Floats, reach: Floats, walls: Floats) -> Floats:
    """Go on from both ends, through a cupboard's depth of the first wall that is in the way."""
    tips, ways = spans.reshape(-1, 2), (directions_of(spans)[:, None] * [[-1], [1]]).reshape(-1, 2)
    reaches = np.repeat(np.broadcast_to(reach, len(spans)), 2)
    rays = np.stack([tips, tips + ways * reaches[:, None]], axis=1)
    ray, wall = near_pairs(rays, walls, 1e-6)
    off = relative(walls[wall], rays[ray])[1]
    across = np.abs(off[:, 0] - off[:, 1]) > 0.5 * reaches[ray]
    met = reaches[ray][across] * off[across, 0] / (off[across, 0] - off[across, 1])
    np.minimum.at(reaches, ray[across], met + FURNITURE_DEPTH[1])
    longer: Floats = (tips + ways * reaches[:, None]).reshape(-1, 2, 2)
    return longer


def _fronts(ends: Floats, own: Floats, lines: Floats, seen: Floats) -> Ints:
    """Find the surfaces that stand close before the line of a longer wall."""
    front, line = near_pairs(ends.mean(axis=1), lines, FURNITURE_DEPTH[1])
    along, off = relative(lines[line], ends[front])
    hides: Bools = (
        (np.sum(directions_of(ends[front]) * directions_of(lines[line]), axis=1) > 0.97)
        & (off.mean(axis=1) > FURNITURE_DEPTH[0])
        & (along[:, 0] > -0.2)
        & (along[:, 1] < lengths_of(lines[line]) + 0.2)
        & (seen[line] > own[front])
    )
    return np.unique(front[hides])


def _bare_edges(occupancy: Occupancy, pieces: Floats, walls: Floats) -> Floats:
    """Lay square lines along the stretches of the free floor's edge that no line explains."""
    floor = occupancy.grid.outline(ndimage.binary_closing(occupancy.free, iterations=2))
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(floor.simplify(0.25))))
    edges = [ring_edges(shapely.get_coordinates(ring)[:-1]) for ring in rings]
    contour = np.concatenate([np.empty((0, 2, 2)), *edges])
    edge, piece = near_pairs(contour.mean(axis=1), pieces, 0.4)
    alike = np.sum(directions_of(contour[edge]) * directions_of(pieces[piece]), axis=1) > 0.7
    bare = np.delete(contour, edge[alike], axis=0)
    bare = bare[lengths_of(bare) > MIN_BARE_EDGE]
    angles = np.angle(directions_of(bare) @ (1, 1j))
    angles -= skew_from(local_axes(bare, walls), angles)
    along = np.stack([np.cos(angles), np.sin(angles)], axis=1)[:, None]
    inward = left_of(along)
    outermost = np.sum(bare * inward, axis=2, keepdims=True).min(axis=1, keepdims=True) - 0.1
    guesses: Floats = np.sum(bare * along, axis=2, keepdims=True) * along + outermost * inward
    return guesses
