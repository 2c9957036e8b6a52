"""Ids that last: each new plan takes them over from the plan before, by overlap."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import shapely.geometry
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level
from comnsense_ros.server.corrections.features import (
    GROUPS,
    Feature,
    Group,
    counterparts,
    features_of,
    kind_of,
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
class _Named:
    """A level as it was drawn, and with its lasting ids."""

    drawn: Level
    level: Level
    features: dict[int, tuple[Feature, Known]]
    """The keys are the identities of the features that were drawn."""


@dataclass
class IdRegister:
    survey: str = ""
    """Tells this survey's ids from another's."""
    issued: dict[str, int] = field(default_factory=dict)
    """The highest number so far, by kind. It never falls."""
    known: tuple[Known, ...] = ()
    _last: Mapping[int, _Named] = field(default_factory=dict)
    """The last plan's levels are not stored. What is still the same object needs no matching."""

    def copy(self) -> IdRegister:
        return replace(self, issued=dict(self.issued))

    def issue(self, kind: str) -> str:
        self.issued[kind] = self.issued.get(kind, 0) + 1
        return f"{kind}_{self.issued[kind]}"

    def forget(self, recordings: Collection[str]) -> None:
        """Drop the shapes of features that are gone with these recordings."""
        self.known = tuple(
            one
            for one in self.known
            if one.present or not any(key.recording in recordings for key, _ in one.place.ties)
        )

    def identify(self, outcome: Outcome, frames: ScanFrames) -> Outcome:
        """Give a newly drawn plan its lasting ids, and remember its features."""
        plan, last = outcome.plan, self._last
        same = {i: one for i, one in last.items() if any(one.drawn is v for v in plan.levels)}
        settled = {known.id for one in same.values() for _, known in one.features.values()}
        earlier: dict[int | None, list[Known]] = defaultdict(list)
        for one in self.known:
            if one.id not in settled:
                earlier[frames.level_of(one.place)].append(one)
        self._last = {
            level.index: same.get(level.index) or self._named(level, earlier[level.index], frames)
            for level in plan.levels
        }
        present = [known for one in self._last.values() for _, known in one.features.values()]
        in_use = {known.id for known in present}
        absent = (
            replace(one, present=False) if one.present else one
            for one in self.known
            if one.id not in in_use and one.group in _REMEMBERED
        )
        self.known = (*present, *absent)
        self.survey = self.survey or min(plan.contributors, default="")
        changed = (self._last[index] for index in {change.level for change in outcome.changes})
        ids = {
            drawn.id: one.features[id(drawn)][0].id
            for one in changed
            for _, drawn in features_of(one.drawn)
        }
        levels = tuple(one.level for one in self._last.values())
        return replace(
            outcome,
            plan=replace(plan, levels=levels, survey_id=self.survey),
            changes=tuple(replace(one, id=one.id and ids[one.id]) for one in outcome.changes),
        )

    def _named(self, level: Level, earlier: Sequence[Known], frames: ScanFrames) -> _Named:
        drawn, last = list(features_of(level)), self._last.get(level.index)
        before = last.features if last else {}
        kept = {id(one): before[id(one)] for _, one in drawn if id(one) in before}
        ids = {one.id: kept[id(one)][0].id for _, one in drawn if id(one) in kept}
        new = [(group, one, shape_of(one)) for group, one in drawn if id(one) not in kept]
        taken = set(ids.values())
        ids |= _inherited(new, [one for one in earlier if one.id not in taken], frames)
        places = frames.tie_all([shape for _, _, shape in new], level.index)
        for (group, one, _), place in zip(new, places, strict=True):
            id_ = ids[one.id] = ids.get(one.id) or self.issue(kind_of(one))
            kept[id(one)] = replace(one, id=id_), Known(id_, group, place)
        groups: dict[str, Any] = {
            group: tuple(kept[id(one)][0] for one in getattr(level, group)) for group in GROUPS
        }
        return _Named(level, with_spaces_renamed(replace(level, **groups), ids), kept)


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


def register_from_plan_file(file: Path) -> IdRegister:
    """The ids of a survey that has no register yet are those of its plan.json."""
    register = IdRegister()
    try:
        document = json.loads(file.read_bytes())
        elevations = {level["index"]: level["elevation"] for level in document["levels"]}
        register.survey = min(document["contributors"], default="")
        known = []
        for feature in document["features"]:
            properties = feature["properties"]
            if group := _RELEASED_KINDS.get(properties["kind"]):
                shape = shapely.geometry.shape(feature["geometry"])
                id_ = properties["id"]
                known.append(Known(id_, group, TiedShape(shape, elevations[properties["level"]])))
                kind = id_.rpartition("_")[0]
                register.issued[kind] = max(register.issued.get(kind, 0), _number(id_))
    except FileNotFoundError:
        return register
    except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise StorageError(
            f"{file}: the survey's ids cannot be read from it ({error}); "
            "restore it, or move it away to number the plan anew"
        ) from error
    register.known = tuple(known)
    return register


def _number(id_: str) -> int:
    digits = re.search(r"\d+$", id_)
    return int(digits[0]) if digits else 0
