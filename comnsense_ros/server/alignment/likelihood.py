"""How much likelier two local maps are to look as they do if they show one place than if not."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.report import OBSTACLE_CELL
from comnsense_ros.server.alignment.correspondences import correspondences
from comnsense_ros.server.alignment.plane import cut
from comnsense_ros.server.alignment.submap import DOOR_BAR, SPACING, FaceKind, Neighbourhood

TOLERANCE = 0.11  # m between two sightings of one face
ONE_CHANGE = 1.0  # m; a face is there or not as a whole, however long it is

# All these are log odds. The weights below are rounded from a logistic regression on right and
# wrong fits, whose method docs/crowd.md gives.
COINCIDENCE = 10.0
"""So much is gained once a few metres of wall coincide, which they seldom do by chance."""
REGULARITY = 30.0
"""Walls alone never gain more than this, because buildings repeat their rooms."""
REFURNISHED = -12.0
"""Furniture never loses more than this, because it gets moved."""
MIXED = -7.0
"""A laser and a camera cannot show each other that their furniture differs."""
REBUILT = -9.0
"""Partitions were moved between two scans, although their dates do not suggest it."""


class FitEvidence(NamedTuple):
    """Faces count in metres, doors by number, and obstacles in square metres."""

    agreed: float = 0.0
    across: float = 0.0
    """This much of the agreed wall holds the fit in its weakest direction."""
    crossed_both_ways: float = 0.0
    """Walls stand in floor that the other side saw to be free."""
    crossed_one_way: float = 0.0
    """A wrong pose is contradicted both ways, but a made-up wall or a door leaf only one way."""
    partitions_crossed: float = 0.0
    """Of all that, these walls are too long to be furniture, even to a laser."""
    doors: float = 0.0
    furnishings_agreed: float = 0.0
    furnishings_missed: float = 0.0
    obstacles_agreed: float = 0.0
    obstacles_missed: float = 0.0
    another_visit: bool = False
    mixed: bool = False
    """One side is a laser and the other a camera, so only the laser can object."""

    @property
    def furniture(self) -> float:
        """Rooms may be built alike, but are never furnished alike."""
        faces = 5 * self.furnishings_agreed - 5 * self.furnishings_missed
        return faces + 7 * self.obstacles_agreed - 24 * self.obstacles_missed

    @property
    def _support(self) -> float:
        walls = REGULARITY * math.tanh((self.agreed + self.across) / 4 / REGULARITY)
        return walls + 1.3 * self.doors + max(REFURNISHED, self.furniture) + MIXED * self.mixed

    @property
    def _conflict(self) -> float:
        return 10 * self.crossed_both_ways + (10 if self.mixed else 3) * self.crossed_one_way

    @property
    def is_clean(self) -> bool:
        """So little speaks against the fit that no other need be tried."""
        return self._conflict < self._support / 3

    @property
    def log_ratio(self) -> float:
        """The place is either as it was, or rebuilt, and then all evidence says less."""
        rebuilt = (self.agreed + self.across) / 10 + self.doors / 2 - self.partitions_crossed
        rebuilt += 0.0 if self.another_visit else REBUILT
        return min(COINCIDENCE, 1.4 * self.agreed) + max(self._support - self._conflict, rebuilt)


def weigh(mine: Neighbourhood, theirs: Neighbourhood) -> FitEvidence:
    (own, own_spread), (other, other_spread) = _judged(mine, theirs), _judged(theirs, mine)
    walls, furnishings, doors, partitions, obstacles = ((own + other) / 2).tolist()
    lesser, greater = sorted((float(own[FaceKind.WALL, 1]), float(other[FaceKind.WALL, 1])))
    return FitEvidence(
        agreed=walls[0],
        across=(walls[0] - abs(own_spread + other_spread) / 2) / 2,
        crossed_both_ways=lesser,
        crossed_one_way=greater - lesser,
        partitions_crossed=partitions[1],
        doors=doors[0] / DOOR_BAR,
        furnishings_agreed=furnishings[0],
        furnishings_missed=furnishings[1],
        obstacles_agreed=obstacles[0],
        obstacles_missed=obstacles[1],
        another_visit=any(map(mine.submaps[0].is_of_another_visit, theirs.submaps)),
        mixed=not set(mine.planar) & set(theirs.planar),
    )


def _judged(mine: Neighbourhood, theirs: Neighbourhood) -> tuple[Floats, complex]:
    """So much is agreed and so much denied, of each kind of face, long walls and obstacles.

    The agreed walls' doubled angles are summed too: opposite ones add, and square ones cancel.
    """
    faces, points, lengths = cut(mine.ends, SPACING)
    spans = mine.ends[faces, 1] - mine.ends[faces, 0]
    along = spans / np.abs(spans)
    kinds, owners = mine.faces.kinds[faces], mine.owners[faces]
    is_wall, planar, heights = (
        kinds == FaceKind.WALL,
        mine.planar[owners],
        mine.poses.heights[owners],
    )
    own_sightings = np.maximum(sightings(mine, mine), 1)
    shares = lengths * mine.faces.salience[faces] / own_sightings
    agreed = sightings(mine, theirs) > 0

    # Only free floor at a face's own place denies it: a glimpse through a door may end just short.
    clear, occupied = theirs.look_up(points, heights)
    # Where my own scans see through a wall as often as they see it, theirs would at any pose.
    clear *= ~(is_wall & (mine.look_up(points, heights)[0] >= own_sightings))
    # A camera sees over what a laser hits, and a laser under all of a camera's faces but walls.
    competent = np.array([~planar, planar | is_wall])
    denied = ~agreed & ~occupied.any(axis=0) & (clear * competent).any(axis=0)
    excess = np.maximum(np.bincount(faces, lengths * denied) / ONE_CHANGE, 1)[faces]
    verdicts = np.column_stack([shares * agreed, shares * denied / excess])
    members = np.array([*(kinds == kind for kind in FaceKind), mine.long_walls[faces]])
    spread = complex((shares * (agreed & is_wall)) @ along**2)
    return np.vstack([members @ verdicts, _obstacles(mine, theirs)]), spread


def _obstacles(mine: Neighbourhood, theirs: Neighbourhood) -> tuple[float, float]:
    """So many square metres of my obstacles are agreed, and so many missed."""
    cells = [submap.obstacles for submap in mine.submaps]
    if not any(map(len, cells)) or not any(len(submap.obstacles) for submap in theirs.submaps):
        return 0.0, 0.0  # old reports have none
    owners = np.arange(len(cells)).repeat([len(own) for own in cells])
    where = mine.poses.apply(np.concatenate(cells), owners), mine.poses.heights[owners]
    alike = mine.planar[owners].astype(np.intp), np.arange(len(owners))
    areas = OBSTACLE_CELL**2 / np.maximum(mine.look_up(*where)[1][alike], 1)
    clear, occupied = (counts[alike] > 0 for counts in theirs.look_up(*where))
    return float(areas @ occupied), float(areas @ (clear & ~occupied))


def sightings(mine: Neighbourhood, theirs: Neighbourhood) -> Floats:
    """This many of their faces bear out each of my samples."""
    counts = np.ceil(np.abs(mine.ends[:, 1] - mine.ends[:, 0]) / SPACING).astype(np.intp)
    own, _, starts, stops = correspondences(mine, theirs, TOLERANCE)
    first, size = (np.cumsum(counts) - counts)[own], counts.sum() + 1
    begin = np.bincount(first + (starts * counts[own] + 0.25).astype(np.intp), None, size)
    end = np.bincount(first + (stops * counts[own] + 0.75).astype(np.intp), None, size)
    return np.cumsum(begin - end)[:-1].astype(float)


def seen_through(mine: Neighbourhood, theirs: Neighbourhood) -> float:
    """This length of my long walls stands in their free floor. It is a quick test."""
    walls = mine.long_walls
    faces, points, lengths = cut(mine.ends[walls], 2 * SPACING)
    clear, occupied = theirs.look_up(points, mine.poses.heights[mine.owners[walls][faces]])
    return float(lengths @ (clear.any(axis=0) & ~occupied.any(axis=0)))
