"""The context of one correction: it finds its targets in a level, and issues its ids."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Level
from comnsense_ros.server.corrections.edits import Edit
from comnsense_ros.server.corrections.features import (
    Feature,
    Group,
    counterparts,
    renumbered,
    segment_of,
    shape_of,
    swapped,
)
from comnsense_ros.server.corrections.ids import IdRegister, Known
from comnsense_ros.server.corrections.places import ScanFrames

SAME_FEATURE = 0.6  # the overlap at which a feature under another id is the one that was meant


class Step:
    def __init__(self, edit: Edit, level: Level, frames: ScanFrames, register: IdRegister) -> None:
        self.edit, self.level, self._frames, self._register = edit, level, frames, register
        self.made, self.storeys = edit.made, list(frames.elevations)
        groups = {one.group for one in edit.made}
        present = {one.id for group in groups for one in getattr(self.level, group)}
        self._unused = [one for one in edit.made if one.id not in present]

    @property
    def target(self) -> Known:
        return self.edit.targets[0]

    @property
    def value(self) -> str:
        """The word after the id."""
        return self.edit.arguments[1]

    @property
    def shape(self) -> Any:
        """The correction's line or outline, or else its target's, where that lies today."""
        return self._frames.shape_of(self.edit.line or self.target.place)

    @property
    def line(self) -> Segment:
        return segment_of(self.shape)

    def shape_of(self, known: Known) -> BaseGeometry:
        return self._frames.shape_of(known.place)

    def find(self, level: Level, known: Known) -> Any:
        """The feature with that id, or else the one in its place, or None."""
        features: Sequence[Feature] = getattr(level, known.group)
        if same := next((one for one in features if one.id == known.id), None):
            return same
        pairs = counterparts([self.shape_of(known)], list(map(shape_of, features)), SAME_FEATURE)
        return next((features[k] for k in pairs), None)

    def require(self, level: Level, known: Known) -> Any:
        if feature := self.find(level, known):
            return feature
        raise CorrectionError(f"{known.id} is no longer in the plan")

    def amend(self, level: Level, **changes: object) -> Level:
        """Set fields of the target."""
        old = self.require(level, self.target)
        if hasattr(old, "edited"):
            changes["edited"] = True
        return swapped(level, self.target.group, old, replace(old, **changes))

    def expect(self, known: Known, shape: BaseGeometry) -> None:
        """Reserve an id for a feature that the correction makes in this place."""
        self._unused.insert(0, replace(known, place=self._frames.tie(shape, self.level.index)))

    def earlier_ids(
        self, group: Group, shapes: Sequence[BaseGeometry], least: float = 0.0
    ) -> dict[int, str]:
        """By index: the ids that the correction gave these shapes in earlier plans, each once."""
        earlier = [one for one in self._unused if one.group == group]
        pairs = counterparts(list(map(self.shape_of, earlier)), shapes, least)
        ids = {new: earlier[old].id for new, old in pairs.items()}
        self._unused = [one for one in self._unused if one.id not in ids.values()]
        return ids

    def id_for(self, group: Group, kind: str, shape: BaseGeometry) -> str:
        if earlier := self.earlier_ids(group, [shape]):
            return earlier[0]
        return self._remember(self._register.issue(kind), group, shape)

    def _remember(self, id_: str, group: Group, shape: BaseGeometry) -> str:
        self.made += (Known(id_, group, self._frames.tie(shape, self.level.index)),)
        return id_

    def heir_of(self, space: str, parts: Mapping[str, Polygon]) -> str:
        """The part that keeps a space's id: at first the largest, later the one in its place."""
        earlier = {one.id: self.shape_of(one) for one in self.edit.made if one.group == "spaces"}
        if space in earlier:
            return max(parts, key=lambda part: (parts[part] & earlier[space]).area)
        known = shapely.union_all(list(earlier.values()))
        heir = max(parts, key=lambda part: round((parts[part] - known).area, 6))
        if not earlier and len(parts) > 1:
            self._remember(space, "spaces", parts[heir])
        return heir

    @property
    def once_parted(self) -> bool:
        """Whether the correction made a space in an earlier plan."""
        return any(one.group == "spaces" for one in self.edit.made)

    def parts_lacking(self, level: Level) -> list[Known]:
        """The spaces that the correction made in earlier plans, and that this level lacks."""
        apart = self._drawn_apart(level).values()
        return [one for one in self._unused if one.group == "spaces" and one.id not in apart]

    def with_ids_of_parts(self, level: Level) -> Level:
        """Give back their ids to spaces that the correction once made and the scans now show."""
        return renumbered(level, self._drawn_apart(level))

    def _drawn_apart(self, level: Level) -> dict[str, str]:
        wanted = [one for one in self._unused if one.group == "spaces"]
        shapes = [space.outline for space in level.spaces] if wanted else []
        pairs = counterparts(list(map(self.shape_of, wanted)), shapes, SAME_FEATURE)
        return {
            level.spaces[j].id: wanted[i].id
            for j, i in pairs.items()
            if _is_later(level.spaces[j].id, wanted[i].id)
        }


def _is_later(id_: str, other: str) -> bool:
    """Whether an id was issued after another. An earlier one is in use, and must stay."""
    (kind, _, number), (other_kind, _, other_number) = id_.rpartition("_"), other.rpartition("_")
    return kind != other_kind or not number.isdigit() or int(number) > int(other_number)
