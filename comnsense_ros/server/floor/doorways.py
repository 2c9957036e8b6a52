"""Where doors may be: the openings that devices found, and the necks of the floor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Ints, Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    neighbour_lists,
    relative,
)
from comnsense_ros.core.model.report import OpeningKind
from comnsense_ros.server.floor.evidence import Evidence
from comnsense_ros.server.floor.grid import CELL
from comnsense_ros.server.floor.necks import find_necks, widens
from comnsense_ros.server.floor.partitions import follow_partitions
from comnsense_ros.server.floor.sight import MIN_TRUST, Sight
from comnsense_ros.server.floor.surfaces import LIKELY_WALL, SURE_WALL, Surface

PASSAGE_DEPTH = 0.75  # m: sightings this close, one behind the other, are one doorway
ISLAND = 1.6  # m across: what is smaller and stands alone is furniture or a pillar
GLASS = 3.0  # m: a gap in a wall up to this wide, which nobody took, may be a pane
DOUBLE_DOOR = 2.0  # m
SINGLE_DOOR = 1.3  # m
GLIMPSE = 0.8  # m of free floor past an opening, for it to be more than a niche
JAMB_REACH = 0.25  # m from an opening's end to a wall
NECK, OPENING, UNDER_LINTEL = range(3)


@dataclass(frozen=True)
class Doorway(Segment):
    rank: int
    """What showed it: NECK, OPENING or UNDER_LINTEL."""
    spanned: bool
    """Something was seen overhead: a lintel or, over a wide gap, maybe a beam."""
    closed: bool
    walked: bool
    in_wall: bool
    """As wide as a single door, and in line with a sure wall."""
    scans: tuple[int, ...]


def solid_cells(sight: Sight, walls: Bools) -> Bools:
    """Walls, and what was never seen free, without the islands in the middle of rooms."""
    solid = walls | ~(sight.free | ndimage.binary_dilation(sight.walked))
    labels, _ = ndimage.label(solid, np.ones((3, 3)))
    sizes = [max(r.stop - r.start, c.stop - c.start) for r, c in ndimage.find_objects(labels)]
    large: Bools = np.array([False, *(size * CELL > ISLAND for size in sizes)])[labels]
    return large


def find_doorways(
    evidence: Evidence, sight: Sight, surfaces: list[Surface], max_width: float
) -> tuple[list[Doorway], Bools]:
    """The doorways, and the cells that nobody could pass."""
    walls = ends_of(surface for surface in surfaces if surface.wallness >= LIKELY_WALL)
    wall_cells = ndimage.binary_dilation(sight.grid.stroke(walls), np.ones((2, 2)))
    solid = solid_cells(sight, sight.grid.stroke(walls))
    gaps: Floats = np.empty((0, 2, 2))
    if sight.planar:
        stretches, gaps = follow_partitions(sight, surfaces, solid, max_width + JAMB_REACH)
        solid |= sight.grid.stroke(stretches)
    sure = ends_of(surface for surface in surfaces if surface.wallness >= SURE_WALL)
    solid |= sight.grid.stroke(sure[lengths_of(sure) > ISLAND / 2])

    def passable(chords: Floats) -> Bools:
        # Past a door that nobody took, only a wedge of floor is seen, and it may not widen.
        glimpse = _in_wall(chords, sure) & widens(sight.grid, wall_cells, chords)
        ahead = GLIMPSE * left_of(directions_of(chords))
        for side in (ahead, -ahead):
            glimpse &= sight.free[sight.grid.cells(chords.mean(axis=1) + side)]
        return glimpse | widens(sight.grid, solid, chords)

    sound = _sound_openings(evidence, walls, passable(evidence.opening_ends))
    sound = sound[_door_or_pane(evidence.opening_ends[sound], sight, max_width)]
    necks = find_necks(sight.grid, solid, max_width if sight.planar else max(max_width, GLASS))
    necks = necks[_door_or_pane(necks, sight, max_width)]
    necks = necks[_between_walls(necks, sure) & _in_line(necks, sure)]
    necks = np.concatenate([gaps[passable(gaps)], necks])
    return _gather(evidence, sight, sound, necks, sure), solid


def _door_or_pane(chords: Floats, sight: Sight, max_width: float) -> Bools:
    walked = np.isin(np.arange(len(chords)), near_pairs(chords, sight.steps, 1e-6)[0])
    return ~walked | (lengths_of(chords) <= max_width)


def _in_wall(chords: Floats, walls: Floats) -> Bools:
    return _in_line(chords, walls) & (lengths_of(chords) <= SINGLE_DOOR)


def _in_line(chords: Floats, walls: Floats) -> Bools:
    chord, wall = near_pairs(chords, walls, JAMB_REACH + 0.15)
    parallel = np.abs(np.sum(directions_of(chords[chord]) * directions_of(walls[wall]), 1)) > 0.97
    return np.isin(np.arange(len(chords)), chord[parallel])


def _gather(
    evidence: Evidence, sight: Sight, sound: Ints, necks: Floats, walls: Floats
) -> list[Doorway]:
    """One doorway for all the sightings of a passage, placed by the most telling of them."""
    ends = np.concatenate([evidence.opening_ends[sound], necks])
    openings = [evidence.openings[index] for index in sound]
    # Over a gap wider than any door, a lintel may be a beam.
    ranks = np.full(len(ends), NECK)
    ranks[: len(openings)] = [OPENING + (o.lintel and o.length <= DOUBLE_DOOR) for o in openings]
    closed = np.array([o.kind == OpeningKind.CLOSED for o in openings] + [False] * len(necks), bool)
    widths, directions = lengths_of(ends), directions_of(ends)
    neighbours = neighbour_lists(ends, ends, PASSAGE_DEPTH)
    in_wall = _in_wall(ends, walls)
    taken, doorways = np.zeros(len(ends), bool), []
    for best in np.lexsort((widths, -ranks, closed)):
        if taken[best]:
            continue
        near = neighbours[best][~taken[neighbours[best]]]
        along, off = relative(ends[best], ends[near])
        abreast = np.abs(along.mean(axis=1) - widths[best] / 2) < np.maximum(widths[near], 1) / 2
        same = abreast & (np.abs(off.mean(axis=1)) < PASSAGE_DEPTH)
        taken[near[same]] = True
        peers = same & (ranks[near] == ranks[best])
        peers &= (np.abs(directions[near] @ directions[best]) > 0.95) & (
            widths[near] < widths[best] + 0.35
        )
        span = np.median(np.sort(along[peers], axis=1), axis=0)
        depths = off[peers].mean(axis=1)
        start, end = (
            ends[best, 0]
            + span[:, None] * directions[best]
            + (depths.min() + depths.max()) / 2 * left_of(directions[best])
        )
        reported = near[same][near[same] < len(sound)]
        walked = sight.walked[sight.grid.cells(np.linspace(start, end, 30))].any()
        doorways.append(
            Doorway(
                as_point(start),
                as_point(end),
                int(ranks[best]),
                spanned=bool(best < len(openings) and openings[best].lintel),
                closed=bool(len(reported) and closed[reported].all() and not walked),
                walked=bool(walked),
                in_wall=bool(in_wall[best]),
                scans=tuple(sorted(set(evidence.opening_scans[sound[reported]].tolist()))),
            )
        )
    return doorways


def _sound_openings(evidence: Evidence, walls: Floats, passable: Bools) -> Ints:
    ends = evidence.opening_ends
    lintel = np.array([opening.lintel for opening in evidence.openings], bool)
    closed = np.array([opening.kind == OpeningKind.CLOSED for opening in evidence.openings], bool)
    trust = np.array([scan.weight for scan in evidence.scans])[evidence.opening_scans]
    sound = (trust >= MIN_TRUST) & _between_walls(ends, walls)
    return np.flatnonzero(sound & (lintel | closed | passable))


def _between_walls(chords: Floats, walls: Floats) -> Bools:
    tips = chords.reshape(-1, 2)
    touching = np.zeros(len(tips), bool)
    touching[near_pairs(tips, walls, JAMB_REACH)[0]] = True
    return touching[0::2] & touching[1::2]
