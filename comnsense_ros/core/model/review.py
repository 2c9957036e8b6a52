"""What a person who checks a plan is told: their corrections, the changes, and the doubts."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Literal

from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry


def day_of(time: float) -> str:
    """The day by UTC, as 2025-03-31, of a time in seconds since 1970."""
    return datetime.fromtimestamp(time, timezone.utc).date().isoformat()


@dataclass(frozen=True)
class Correction:
    """One of the survey's corrections, as it stands in today's plan."""

    number: int
    text: str
    """What was asked, in the words of `comnsense edit`."""
    level: int | None = None
    place: BaseGeometry | None = None
    """A project name or a date has no level and no place."""
    problem: str | None = None
    """Why it no longer fits. It is kept all the same, and applies again when it does."""
    action: str = ""
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """A wall, door or room that differs from an earlier visit."""

    kind: Literal["wall", "door", "room"]
    change: Literal["added", "removed"]
    level: int
    shape: LineString | Polygon
    after: float
    before: float
    """It happened between these two times, in seconds since 1970."""
    id: str | None = None
    """The id that it has in the plan, if it is there."""


@dataclass(frozen=True)
class Check:
    """A place where the plan and the evidence disagree."""

    level: int
    area: Polygon
    reason: str
    feature: str | None = None
    """The id of the wall or space that is in doubt."""
