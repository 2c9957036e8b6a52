"""Ids that last: each new plan takes them over from the plan before, by overlap."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import shapely.geometry
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.server.corrections.features import (
    Feature,
    Group,
    counterparts,
    features_of,
    kind_of,
    renumbered,
    shape_of,
)
from comnsense_ros.server.corrections.places import Place, ScanFrames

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
    place: Place
    present: bool = True


@dataclass
class IdRegister:
    survey: str = ""
    """Tells this survey's ids from another's."""
    issued: dict[str, int] = field(default_factory=dict)
    """The highest number so far, by kind. It never falls."""
    known: tuple[Known, ...] = ()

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
        plan = outcome.plan
        ids = self._inherited(plan, frames)
        new = [one for level in plan.levels for _, one in features_of(level) if one.id not in ids]
        ids |= {
            one.id: self.issue(kind_of(one)) for one in sorted(new, key=lambda f: _number(f.id))
        }
        levels = tuple(renumbered(level, ids) for level in plan.levels)
        in_use = set(ids.values())
        self.known = (
            *(
                Known(one.id, group, frames.tie(shape_of(one), level.index))
                for level in levels
                for group, one in features_of(level)
            ),
            *(
                replace(one, present=False)
                for one in self.known
                if one.id not in in_use and one.group in _REMEMBERED
            ),
        )
        self.survey = self.survey or min(plan.contributors, default="")
        return replace(
            outcome,
            plan=replace(plan, levels=levels, survey_id=self.survey),
            changes=tuple(replace(one, id=one.id and ids[one.id]) for one in outcome.changes),
        )

    def _inherited(self, plan: Plan, frames: ScanFrames) -> dict[str, str]:
        earlier: dict[tuple[int | None, Group, bool], dict[str, BaseGeometry]] = defaultdict(dict)
        for one in self.known:
            key = frames.level_of(one.place), one.group, one.present
            earlier[key][one.id] = frames.shape_of(one.place)
        drawn: dict[tuple[int, Group], list[Feature]] = defaultdict(list)
        for level in plan.levels:
            for group, feature in features_of(level):
                drawn[level.index, group].append(feature)
        ids: dict[str, str] = {}
        for (index, group), features in drawn.items():
            for present, least in (True, 0.0), (False, _RETURNED):
                old, new = earlier[index, group, present], [f for f in features if f.id not in ids]
                names = list(old)
                pairs = counterparts(list(old.values()), list(map(shape_of, new)), least)
                ids |= {new[j].id: names[i] for j, i in pairs.items()}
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
                known.append(Known(id_, group, Place(shape, elevations[properties["level"]])))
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
