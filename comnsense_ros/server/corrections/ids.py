"""Ids that last: each new plan takes them over from the plan before, by overlap."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
import shapely.geometry
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.corrections.draft import records_of
from comnsense_ros.server.corrections.features import (
    GROUPS,
    Feature,
    Group,
    counterparts,
    features_of,
    kind_of,
    renumbered,
    shape_of,
)
from comnsense_ros.server.corrections.places import STILL, ScanFrames, TiedShape

_RETURNED = 0.6  # the overlap at which a feature that a plan lacked is taken to be back
_REMEMBERED: tuple[Group, ...] = ("spaces", "doors")
_RELEASED_KINDS: dict[str, Group] = {
    "room": "spaces",
    "hallway": "spaces",
    "wall": "walls",
    "door": "doors",
}


@dataclass(frozen=True)
class Known:
    """A feature with its id, where it was last drawn."""

    id: str
    group: Group
    place: TiedShape
    present: bool = True


@dataclass(frozen=True, eq=False)
class Storey:
    """A level of the draft, with its lasting ids."""

    revision: str
    """It is drawn at random whenever the level or its scans change."""
    level: Level
    scans: tuple[PlacedScan, ...]
    drawn: Level | None = None
    """The level with the planner's provisional ids. It is not stored."""

    def is_drawn_as(self, level: Level, scans: tuple[PlacedScan, ...]) -> bool:
        """Whether a new plan's level is this one, apart from its ids."""
        if scans != self.scans and records_of(scans) != records_of(self.scans):
            return False
        if level is self.drawn or level is self.level:
            return True
        if any(len(getattr(level, g)) != len(getattr(self.level, g)) for g in GROUPS):
            return False
        named = renumbered(level, ids_between(level, self.level))
        return named == self.level and named.graph == self.level.graph


def ids_between(drawn: Level, named: Level) -> dict[str, str]:
    pairs = zip(features_of(drawn), features_of(named), strict=True)
    return {old.id: new.id for (_, old), (_, new) in pairs}


@dataclass
class IdRegister:
    survey: str = ""
    """Tells this survey's ids from another's."""
    issued: dict[str, int] = field(default_factory=dict)
    """The highest number so far, by kind. It never falls."""
    revisions: dict[str, str] = field(default_factory=dict)
    """Of the last plan's storeys, by index."""

    def issue(self, kind: str) -> str:
        self.issued[kind] = self.issued.get(kind, 0) + 1
        return f"{kind}_{self.issued[kind]}"

    def identify(
        self, level: Level, earlier: Sequence[Known], frames: ScanFrames
    ) -> tuple[Level, list[Known]]:
        """Give a newly drawn level the ids of the `earlier` features that it overlaps."""
        here = [one for one in earlier if frames.level_of(one.place) == level.index]
        kept = _unmoved(level, [one for one in here if one.present and frames.is_still(one.place)])
        ids = {id_: one.id for id_, one in kept.items()}
        taken, known = set(ids.values()), list(kept.values())
        new = [(g, one, shape_of(one)) for g, one in features_of(level) if one.id not in ids]
        ids |= _inherited(new, [one for one in here if one.id not in taken], frames)
        places = frames.tie_all([shape for _, _, shape in new], level.index)
        for (group, one, _), place in zip(new, places, strict=True):
            ids[one.id] = ids.get(one.id) or self.issue(kind_of(one))
            known.append(Known(ids[one.id], group, place))
        return renumbered(level, ids), known


def _unmoved(level: Level, earlier: Sequence[Known]) -> dict[str, Known]:
    """By provisional id: the features whose ends or bounds lie where an earlier one's did."""
    found: dict[str, Known] = {}
    for group in GROUPS:
        new, old = getattr(level, group), [one for one in earlier if one.group == group]
        if not (new and old):
            continue
        shapes = [one.place.shape for one in old]
        if isinstance(new[0], Segment):
            before, after = shapely.get_coordinates(shapes).reshape(-1, 4), ends_of(new)
        else:
            before, after = shapely.bounds(shapes), shapely.bounds(list(map(shape_of, new)))
        after = after.reshape(-1, 4)
        tree = shapely.STRtree(np.asarray(shapely.points(before[:, :2])))
        j, i = tree.query(shapely.points(after[:, :2]), "dwithin", STILL)
        is_near = np.abs(before[i] - after[j]).max(axis=1) < STILL
        i, j = i[is_near], j[is_near]
        is_sole = (np.bincount(i)[i] == 1) & (np.bincount(j)[j] == 1)
        found |= {new[b].id: old[a] for a, b in zip(i[is_sole], j[is_sole], strict=True)}
    return found


def absent(earlier: Sequence[Known], present: Iterable[Known], withdrawn: Set[str]) -> list[Known]:
    """The spaces and doors that a new plan lacks, unless a withdrawn recording saw them."""
    in_use = {one.id for one in present}
    gone = (one for one in earlier if one.group in _REMEMBERED and one.id not in in_use)
    return [
        replace(one, present=False) if one.present else one
        for one in gone
        if withdrawn.isdisjoint(one.place.recordings)
    ]


def _inherited(
    new: Sequence[tuple[Group, Feature, BaseGeometry]], earlier: Sequence[Known], frames: ScanFrames
) -> dict[str, str]:
    ids: dict[str, str] = {}
    for group, (present, least) in product(GROUPS, ((True, 0.0), (False, _RETURNED))):
        if left := [(f.id, shape) for own, f, shape in new if own == group and f.id not in ids]:
            old = [one for one in earlier if (one.group, one.present) == (group, present)]
            old.sort(key=lambda one: _number(one.id))
            shapes = [frames.shape_of(one.place) for one in old]
            pairs = counterparts(shapes, [shape for _, shape in left], least)
            ids |= {left[j][0]: old[i].id for j, i in pairs.items()}
    return ids


def register_from_plan_file(file: Path) -> tuple[IdRegister, list[Known]]:
    """The ids of a survey that has no register yet are those of its plan.json."""
    register, known = IdRegister(), []
    try:
        document = json.loads(file.read_bytes())
        elevations = {level["index"]: level["elevation"] for level in document["levels"]}
        register.survey = min(document["contributors"], default="")
        for feature in document["features"]:
            properties = feature["properties"]
            if group := _RELEASED_KINDS.get(properties["kind"]):
                shape = shapely.geometry.shape(feature["geometry"])
                id_ = properties["id"]
                known.append(Known(id_, group, TiedShape(shape, elevations[properties["level"]])))
                kind = id_.rpartition("_")[0]
                register.issued[kind] = max(register.issued.get(kind, 0), _number(id_))
    except FileNotFoundError:
        pass
    except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise StorageError(
            f"{file}: the survey's ids cannot be read from it ({error}); "
            "restore it, or move it away to number the plan anew"
        ) from error
    return register, known


def _number(id_: str) -> int:
    digits = re.search(r"\d+$", id_)
    return int(digits[0]) if digits else 0
