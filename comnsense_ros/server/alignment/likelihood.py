"""The log-likelihood ratio of a match: that two local maps show one place, against two."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.report import OBSTACLE_CELL
from comnsense_ros.server.alignment.correspondences import sightings
from comnsense_ros.server.alignment.plane import Poses, cut
from comnsense_ros.server.alignment.search import Marks, peaks
from comnsense_ros.server.alignment.submap import DOOR_BAR, SPACING, FaceKind, Neighbourhood


class Accuracy(NamedTuple):
    """How true two maps are to each other."""

    faces: float
    """Metres between two sightings of one face."""
    walls: int
    furniture: int
    """A hit within so many cells excuses a wall, or furniture, that stands in free floor."""
    log_prior: float


TRUE = Accuracy(0.11, 1, 1, 0.0)
BENT = Accuracy(0.4, 5, 3, -6.0)
"""A tile of a map or a cloud may be bent within itself, which a scan is too small for."""

# These weigh the evidence in log odds. docs/crowd.md says how they were fitted.
COINCIDENCE = 10.0
"""The log odds from a few metres of coinciding wall, which seldom happens by chance."""
DISTINCT, DOOR, CROSSED, KEPT, MISSED = 0.35, 0.7, -3.0, 4.0, -6.0
"""Each is for one unit of a figure of the evidence."""
TWIN = 2.5
"""Furniture that differs counts so many times more where a twin could explain that."""
MIXED = -2.0
"""A laser and a camera cannot show each other that their furniture differs."""
BARE = -8.0
"""Nor can bare rooms, which are often built alike."""
FURNISHED = (0.03, 0.06)
"""Fittings cover the first share of a bare floor. From the second on, it is furnished."""
REBUILT = -6.0
"""A place that somebody vouches for was rebuilt, though the dates do not suggest it."""
_MOST_DISTINCT = 2 / 3
"""Of the wall in common: a corner that is unique in one building recurs in the next."""
REFIT = 365 * 86400.0  # s from one rebuilding of a floor to the next


class FitEvidence(NamedTuple):
    """Faces count in metres, doors by number, and furniture in square metres."""

    agreed: float = 0.0
    crossed: float = 0.0
    """Long walls stand in floor that the other side saw to be free."""
    doors: float = 0.0
    kept: float = 0.0
    """Furniture is where the other side saw some, beyond what chance would give."""
    missed: float = 0.0
    mixed: bool = False
    bareness: float = 0.0
    interval: float = 0.0
    """Seconds between the two, if both are dated."""
    accuracy: Accuracy = TRUE
    distinct: float | None = None
    """See `distinctness`, which is measured only where a fit has the whole plan for rivals."""

    @property
    def is_clean(self) -> bool:
        """Whether so few walls are contradicted that no other fit need be tried."""
        return self.accuracy == TRUE and self.crossed < self.agreed / 40

    @property
    def is_refitted(self) -> bool:
        """Whether rebuilding between the two dates explains the evidence best."""
        return self._if_refitted() > self._if_unchanged()

    def log_ratio(self, vouched: bool = True) -> float:
        """The log-likelihood ratio, for a place that is either unchanged or rebuilt.

        A twin may explain the fit too, unless a frame or a person has `vouched` for it.
        """
        # More wall says ever less, because buildings repeat their rooms.
        distinct = 15 * math.asinh(self.agreed / 20) if self.distinct is None else self.distinct
        walls = min(COINCIDENCE, 1.4 * self.agreed) + DISTINCT * distinct + self.accuracy.log_prior
        if vouched:
            return walls + max(self._if_unchanged(), self._if_refitted(), REBUILT - self.crossed)
        return walls + max(self._if_unchanged(TWIN), self._if_refitted()) + BARE * self.bareness

    def _if_unchanged(self, suspicion: float = 1.0) -> float:
        furniture = KEPT * self.kept + MISSED * self.missed
        furniture = MIXED if self.mixed else min(furniture, suspicion * furniture)
        return DOOR * self.doors + CROSSED * self.crossed + furniture

    def _if_refitted(self) -> float:
        if not self.interval:
            return -math.inf
        return math.log(min(self.interval / REFIT, 1.0)) - self.crossed / 2


def weigh(mine: Neighbourhood, theirs: Neighbourhood) -> FitEvidence:
    """The evidence at the accuracy that explains it best."""
    accuracies = (TRUE, BENT) if mine.has_tiles or theirs.has_tiles else (TRUE,)
    return max((_weigh(mine, theirs, one) for one in accuracies), key=FitEvidence.log_ratio)


def _weigh(mine: Neighbourhood, theirs: Neighbourhood, accuracy: Accuracy) -> FitEvidence:
    counts = (_judged(mine, theirs, accuracy) + _judged(theirs, mine, accuracy)) / 2
    agreed, crossed, doors, kept, missed = counts.tolist()
    mixed = not set(mine.planar) & set(theirs.planar)
    bareness = float(np.interp(max(mine.clutter, theirs.clutter), FURNISHED, (1, 0)))
    interval = max(map(mine.submaps[0].interval, theirs.submaps))
    return FitEvidence(agreed, crossed, doors, kept, missed, mixed, bareness, interval, accuracy)


def _judged(mine: Neighbourhood, theirs: Neighbourhood, accuracy: Accuracy) -> Floats:
    """The first five figures of the evidence, from what they say of my faces and furniture."""
    faces, points, lengths = cut(mine.ends, SPACING)
    is_door, owners = mine.faces.kinds[faces] == FaceKind.DOOR, mine.owners[faces]
    planar, where = mine.planar[owners], (points, mine.poses.heights[owners])
    own_sightings = np.maximum(sightings(mine, mine, accuracy.faces), 1)
    shares = lengths * mine.faces.salience[faces] / own_sightings
    agreed = sightings(mine, theirs, accuracy.faces) > 0

    clear, occupied = theirs.look_up(*where, accuracy.walls)
    # Where my own scans see through a wall as often as they see it, theirs would at any pose.
    through = (clear > 0) & (mine.look_up(*where)[0] < own_sightings)
    through[0] &= ~planar  # a camera sees over what a laser hits
    denied = mine.faces.is_long_wall[faces] & ~agreed & through.any(axis=0) & ~occupied.any(axis=0)
    totals = np.array([agreed & ~is_door, denied, (agreed & is_door) / DOOR_BAR]) @ shares
    return np.append(totals, _furniture(mine, theirs, accuracy))


def _furniture(mine: Neighbourhood, theirs: Neighbourhood, accuracy: Accuracy) -> Floats:
    points, owners = mine.laid([submap.furniture for submap in mine.submaps])
    where = points, mine.poses.heights[owners]
    alike = mine.planar[owners].astype(np.intp), np.arange(len(owners))
    areas = OBSTACLE_CELL**2 / np.maximum(mine.look_up(*where)[1][alike], 1)
    is_clear, is_hit = (one[alike] > 0 for one in theirs.look_up(*where, accuracy.furniture))
    # Clutter meets clutter at any pose, as it does when each cell is moved a metre some way.
    astray = points + mine.poses.headings[owners] * np.exp(1j * np.arange(len(points)))
    by_chance = theirs.look_up(astray, where[1], accuracy.furniture)[1][alike] > 0
    counts: Floats = np.array([is_hit.astype(int) - by_chance, is_clear & ~is_hit]) @ areas
    return counts.clip(0)


def distinctness(mine: Neighbourhood, theirs: Neighbourhood, evidence: FitEvidence) -> float:
    """How much better the part that two maps share fits there than anywhere else in either.

    A part that repeats within the maps, as a row of offices does, may well have an unmapped twin.
    """
    # Loosely compared, a cloud's clutter lies on a laser's at any pose.
    accuracy = evidence.accuracy
    furnished = not (evidence.is_refitted or (evidence.mixed and accuracy == BENT))
    own, agreed = Marks.of(mine, furnished), sightings(mine, theirs, accuracy.faces) > 0
    heights = np.full(len(own.points), np.median(theirs.poses.heights))
    clear, occupied = np.any(theirs.look_up(own.points, heights, accuracy.furniture), axis=1)
    is_bare = ~occupied & ~mine.look_up(own.points, heights)[1].any(axis=0)
    is_shared = np.where(own.layers[-1], clear & is_bare, occupied)
    is_shared[: len(agreed)] = agreed
    poses = Poses.joined([mine.poses, theirs.poses])
    both = Marks.of(Neighbourhood([*mine.submaps, *theirs.submaps], poses), furnished)
    (found,) = peaks([own.part(is_shared)], both, 2)
    best, second, *_ = *(peak.score for peak in found), 0.0, 0.0
    if accuracy == BENT:
        return best - second
    return min(best - second, _MOST_DISTINCT * evidence.agreed)


def seen_through(mine: Neighbourhood, theirs: Neighbourhood) -> float:
    """The length of my long walls that stands in their free floor."""
    walls = mine.faces.is_long_wall
    faces, points, lengths = cut(mine.ends[walls], 2 * SPACING)
    clear, occupied = theirs.look_up(points, mine.poses.heights[mine.owners[walls][faces]])
    return float(lengths @ (clear.any(axis=0) & ~occupied.any(axis=0)))
