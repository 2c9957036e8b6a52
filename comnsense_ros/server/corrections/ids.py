"""Ids that last: each new plan takes them over from the plan before, by overlap."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import shapely.geometry
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.corrections.draft import ScanRecord
from comnsense_ros.server.corrections.features import (
    GROUPS,
    Feature,
    Group,
    counterparts,
    features_of,
    kind_of,
    renumbered,
    shape_of,
    with_spaces_renamed,
)
from comnsense_ros.server.corrections.places import ScanFrames, TiedShape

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
    """The level with the planner's provisional ids. It and `features` are not stored."""
    features: Mapping[int, tuple[Feature, Known]] = field(default_factory=dict)
    """By the identity of each drawn feature, so that one that is still there needs no matching."""

    def is_drawn_as(self, level: Level, scans: tuple[PlacedScan, ...]) -> bool:
        """Whether a new plan's level is this one, apart from its ids."""
        records = (list(map(ScanRecord.of, own)) for own in (scans, self.scans))
        if scans != self.scans and next(records) != next(records):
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
        self,
        level: Level,
        scans: tuple[PlacedScan, ...],
        last: Storey | None,
        earlier: Sequence[Known],
        frames: ScanFrames,
    ) -> Storey:
        """Give a newly drawn level the ids of the `earlier` features that it overlaps."""
        drawn, before = list(features_of(level)), last.features if last else {}
        kept = {id(one): before[id(one)] for _, one in drawn if id(one) in before}
        ids = {one.id: kept[id(one)][0].id for _, one in drawn if id(one) in kept}
        new = [(group, one, shape_of(one)) for group, one in drawn if id(one) not in kept]
        taken = set(ids.values())
        here = [k for k in earlier if k.id not in taken and frames.level_of(k.place) == level.index]
        ids |= _inherited(new, here, frames)
        places = frames.tie_all([shape for _, _, shape in new], level.index)
        for (group, one, _), place in zip(new, places, strict=True):
            id_ = ids[one.id] = ids.get(one.id) or self.issue(kind_of(one))
            kept[id(one)] = replace(one, id=id_), Known(id_, group, place)
        groups: dict[str, Any] = {
            group: tuple(kept[id(one)][0] for one in getattr(level, group)) for group in GROUPS
        }
        named = with_spaces_renamed(replace(level, **groups), ids)
        return Storey(uuid.uuid4().hex, named, scans, level, kept)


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
