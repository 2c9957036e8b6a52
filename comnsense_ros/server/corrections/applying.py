"""Applying stored corrections to a newly drawn plan."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Door, Level, Plan, Space, SpaceKind, Wall
from comnsense_ros.core.model.review import Correction
from comnsense_ros.server.corrections import doors, moving, spaces, walls
from comnsense_ros.server.corrections.edits import Edit, line_between, metres
from comnsense_ros.server.corrections.features import (
    Feature,
    Group,
    counterparts,
    features_of,
    kind_of,
    renumbered,
    segment_of,
    shape_of,
    swapped,
)
from comnsense_ros.server.corrections.ids import IdRegister, Known
from comnsense_ros.server.corrections.places import ScanFrames
from comnsense_ros.server.corrections.strips import shared_length, shifted

_SAME_FEATURE = 0.6  # the overlap at which a feature under another id is the one that was meant
_TAKES: dict[str, tuple[Group, ...]] = {
    "move": ("walls", "doors", "windows"),
    "remove": ("spaces", "walls", "doors", "windows", "fixtures"),
}


def tied(edit: Edit, plan: Plan, level: int, frames: ScanFrames) -> Edit:
    """A new correction with the places of its ids and points. Points lie on the ids' storey."""
    found = {f.id: (one.index, g, f) for one in plan.levels for g, f in features_of(one)}
    targets, levels = [], set()
    for id_ in edit.given("ID"):
        if id_ not in found:
            raise CorrectionError(f"the plan has no {id_!r:.40}; report.html shows the ids")
        level, group, feature = found[id_]
        if group not in _TAKES.get(edit.action, ("spaces",)):
            raise CorrectionError(f"{edit.action} does not apply to {id_}, a {kind_of(feature)}")
        targets.append(Known(id_, group, frames.tie(shape_of(feature), level)))
        levels.add(level)
    if len(levels) > 1 or len({one.id for one in targets}) < len(targets):
        raise CorrectionError("merge takes two different spaces on one storey")
    if not (points := edit.given("X,Y")):
        return replace(edit, targets=tuple(targets))
    if level not in (indices := [one.index for one in plan.levels]):
        raise CorrectionError(f"the plan has no storey {level}, only {str(indices)[1:-1]}")
    return replace(edit, targets=tuple(targets), line=frames.tie(line_between(points), level))


def apply_edits(
    plan: Plan, edits: Sequence[Edit], frames: ScanFrames, register: IdRegister
) -> tuple[Plan, list[Edit], list[Correction]]:
    """The corrected plan, the edits with any ids that they were issued, and how each fared."""
    kept, states = [], []
    for edit in edits:
        state = Correction(edit.number, edit.text)
        place = edit.line or next((target.place for target in edit.targets), None)
        if edit.action == "project":
            plan = replace(plan, project=edit.arguments[0] or None)
        elif place and (index := frames.level_of(place)) is not None:
            state = replace(state, level=index, place=frames.shape_of(place))
            step = _Step(edit, index, frames, register)
            try:
                levels = [step.apply(one) if one.index == index else one for one in plan.levels]
            except CorrectionError as error:
                state = replace(state, problem=str(error))
            except Exception as error:  # one stored correction must never stop every plan
                state = replace(state, problem=f"its shape cannot be computed ({error!r})")
            else:
                plan, edit = replace(plan, levels=tuple(levels)), replace(edit, made=step.made)
        elif place:
            state = replace(state, problem="its storey is no longer in the plan")
        kept.append(edit)
        states.append(state)
    return plan, kept, states


class _Step:
    """One correction at work on one level."""

    def __init__(self, edit: Edit, index: int, frames: ScanFrames, register: IdRegister) -> None:
        self._edit, self._index, self._frames, self._register = edit, index, frames, register
        self.made = edit.made
        self._unused: list[Known] = []

    def _free_ids(self, level: Level) -> None:
        present = {one.id for _, one in features_of(level)} if self.made else set()
        self._unused = [one for one in self.made if one.id not in present]

    def _shape(self, known: Known) -> BaseGeometry:
        return self._frames.shape_of(known.place)

    def id_for(self, group: Group, kind: str, shape: BaseGeometry) -> str:
        earlier = [one for one in self._unused if one.group == group]
        for k in counterparts(list(map(self._shape, earlier)), [shape]).values():
            self._unused.remove(earlier[k])
            return earlier[k].id
        known = Known(self._register.issue(kind), group, self._frames.tie(shape, self._index))
        self.made += (known,)
        return known.id

    def heir_of(self, space: Space, parts: Sequence[Polygon]) -> Polygon:
        """At first the largest. Later the one in that place, or else the one that is new."""
        earlier = {one.id: self._shape(one) for one in self._edit.made if one.group == "spaces"}
        if space.id in earlier:
            return max(parts, key=lambda part: (part & earlier[space.id]).area)
        known = shapely.union_all(list(earlier.values()))
        heir = max(parts, key=lambda part: round((part - known).area, 6))
        if not earlier:
            self.made += (Known(space.id, "spaces", self._frames.tie(heir, self._index)),)
        return heir

    def _find(self, level: Level, known: Known) -> Feature | None:
        features: Sequence[Feature] = getattr(level, known.group)
        if same := next((one for one in features if one.id == known.id), None):
            return same
        pairs = counterparts([self._shape(known)], list(map(shape_of, features)), _SAME_FEATURE)
        return next((features[k] for k in pairs), None)

    def _require(self, level: Level, known: Known) -> Any:
        if feature := self._find(level, known):
            return feature
        raise CorrectionError(f"{known.id} is no longer in the plan")

    def apply(self, level: Level) -> Level:
        action, targets = self._edit.action, self._edit.targets
        self._free_ids(level)
        if self._edit.line:
            level = self._draw(level, segment_of(self._frames.shape_of(self._edit.line)))
            return renumbered(level, self._drawn_apart(level))
        if action == "merge":
            return self._merge(level, *targets)
        if action == "remove":
            return self._remove(level, targets[0])
        value = self._edit.arguments[1]
        if action == "move":
            return self._move(level, targets[0], metres(value))
        feature = self._require(level, targets[0])
        changed = replace(feature, name=value or None, edited=True)
        if action == "kind":
            changed = replace(feature, kind=cast(SpaceKind, value), edited=True)
        return swapped(level, "spaces", feature, changed)

    def _draw(self, level: Level, line: Segment) -> Level:
        if self._edit.action == "split":
            if self._edit.made and not self._parts_lost(level):
                return level
            return spaces.split(level, self._require(level, self._edit.targets[0]), line, self)
        add = doors.add_door if self._edit.action == "door" else walls.add_wall
        parted = [one for one in self.made if one.group == "spaces"]
        if parted and level.spaces:
            with suppress(CorrectionError):
                if not self._parts_lost(drawn := add(level, line, self)):
                    return drawn
            # The space has grown past the line's end. It stays parted, along an open boundary.
            self._free_ids(level)
            shape = self._shape(parted[-1])
            whole = max(level.spaces, key=lambda space: (space.outline & shape).area)
            with suppress(CorrectionError):
                level = spaces.split(level, whole, line, self)
        return add(level, line, self)

    def _parts_lost(self, level: Level) -> list[Known]:
        """The spaces that this correction once made, and that the level lacks."""
        apart = self._drawn_apart(level).values()
        return [one for one in self._unused if one.group == "spaces" and one.id not in apart]

    def _drawn_apart(self, level: Level) -> dict[str, str]:
        """The spaces that this correction once made and that scans now show, with their old ids."""
        wanted = [one for one in self._unused if one.group == "spaces"]
        ids = {space.id for space in level.spaces}
        shapes = [space.outline for space in level.spaces]
        pairs = counterparts(list(map(self._shape, wanted)), shapes, _SAME_FEATURE)
        return {
            level.spaces[j].id: wanted[i].id
            for j, i in pairs.items()
            if wanted[i].id not in ids and _is_later(level.spaces[j].id, wanted[i].id)
        }

    def _merge(self, level: Level, *targets: Known) -> Level:
        first, second = (self._space_around(level, one) for one in targets)
        if first is not second:
            level = spaces.merge(level, first, second, self)
        return renumbered(level, {first.id: targets[0].id})

    def _space_around(self, level: Level, known: Known) -> Any:
        """The space itself, or the one that has swallowed it."""
        shape = self._shape(known)
        around = (s for s in level.spaces if (s.outline & shape).area > _SAME_FEATURE * shape.area)
        return self._find(level, known) or next(around, None) or self._require(level, known)

    def _remove(self, level: Level, known: Known) -> Level:
        feature = self._find(level, known)
        if known.group == "walls":
            line = segment_of(self._shape(known))
            if found := walls.stretches_of(cast("Wall | None", feature), line, level):
                return walls.remove_walls(level, found, line, self)
        if feature is None:
            return level  # it is gone, as was asked
        if isinstance(feature, Space):
            return spaces.remove_space(level, feature)
        if isinstance(feature, Door):
            return doors.remove_door(level, feature)
        return swapped(level, known.group, feature)

    def _move(self, level: Level, known: Known, distance: float) -> Level:
        """It goes to where the person put it, wherever later scans have drawn it."""
        then, feature = segment_of(self._shape(known)), self._find(level, known)
        if known.group == "walls":
            line = shifted(then, distance * then.normal)
            wall = cast("Wall | None", feature)
            recut = (w for at in (then, line) for w in walls.stretches_of(None, at, level))
            wall = wall or max(recut, key=lambda one: one.length, default=None)
            return moving.move_wall(level, wall or self._require(level, known), line)
        line = shifted(then, distance * then.direction)
        if isinstance(feature, Door):
            return doors.move_door(level, feature, line, self)
        if known.group == "doors":  # the scans no longer show it, but a person has vouched for it
            return doors.add_door(level, line, self, Door(line.start, line.end, known.id, ()))
        window = self._require(level, known)
        if not any(shared_length(line, wall, 0.4) > line.length / 2 for wall in level.walls):
            raise CorrectionError(f"{window.id} would leave its wall")
        moved = replace(window, start=line.start, end=line.end, edited=True)
        return swapped(level, "windows", window, moved)


def _is_later(id_: str, other: str) -> bool:
    """An id that was issued before the correction is someone's already, and must stay."""
    (kind, _, number), (other_kind, _, other_number) = id_.rpartition("_"), other.rpartition("_")
    return kind != other_kind or not number.isdigit() or int(number) > int(other_number)
