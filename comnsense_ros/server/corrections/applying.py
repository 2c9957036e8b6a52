"""Applying stored corrections to a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from comnsense_ros.core.errors import ComnsenseError, CorrectionError
from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.core.model.review import Correction
from comnsense_ros.server.corrections import lines, marks, spaces
from comnsense_ros.server.corrections.edits import Edit, place_on_earth
from comnsense_ros.server.corrections.features import LINES, features_of, segment_of, swapped
from comnsense_ros.server.corrections.ids import IdRegister
from comnsense_ros.server.corrections.places import ScanFrames
from comnsense_ros.server.corrections.step import Step
from comnsense_ros.server.corrections.tying import tied

_MOST_NAMED = 6  # ids in a line that says what a correction did


@dataclass(frozen=True)
class Applied:
    """A level with some corrections."""

    level: Level
    edits: tuple[Edit, ...] = ()
    """With any ids that they were issued."""
    states: tuple[Correction, ...] = ()


def _kind(level: Level, step: Step) -> Level:
    is_space = step.target.group == "spaces"
    if is_space != (step.value in ("room", "hallway")):
        kinds = "a room or hallway" if is_space else "a wall, door or opening"
        raise CorrectionError(f"{step.target.id} can only be {kinds}")
    return step.amend(level, kind=step.value) if is_space else lines.change_kind(level, step)


def _remove(level: Level, step: Step) -> Level:
    group, feature = step.target.group, step.find(level, step.target)
    if group in LINES:
        return lines.remove(level, step)
    if feature is None:
        return level  # it is gone, as was asked
    if group == "spaces":
        return spaces.remove(level, step)
    return marks.around(feature, swapped(level, group, feature), step)


def _confirm(level: Level, step: Step) -> Level:
    if step.target.group == "spaces":
        return spaces.confirm(level, step.require(level, step.target), step)
    if step.target.group in LINES:
        return lines.confirm(level, step)
    return step.amend(level, status="measured", confidence=1.0)


_ACTIONS: dict[str, Callable[[Level, Step], Level]] = {
    "name": lambda level, step: step.amend(level, name=step.value or None),
    "automatic": lambda level, step: step.amend(level, automatic=step.value == "yes"),
    "kind": _kind,
    "remove": _remove,
    "confirm": _confirm,
    "merge": spaces.merge,
    "split": spaces.split,
    "room": spaces.add_room,
    **dict.fromkeys(("wall", "door", "opening"), lines.draw),
    "move": lines.move,
    "corner": lines.move_corner,
    "thickness": lines.set_thickness,
    "swing": marks.set_swing,
    "window": marks.add_window,
    **dict.fromkeys(("column", "stairs"), marks.add_fixture),
    **dict.fromkeys(("lift", "keepout"), marks.add_zone),
    **dict.fromkeys(("charger", "parking"), marks.add_station),
    "dismiss": lambda level, _: level,
}


def storey_of(edit: Edit, frames: ScanFrames) -> int | None:
    """The index of the level that it changes, if it changes one."""
    return frames.level_of(edit.place) if edit.place and edit.action != "locate" else None


def apply_edits(
    before: Applied, edits: Sequence[Edit], frames: ScanFrames, register: IdRegister
) -> Applied:
    level, kept, states = before.level, list(before.edits), list(before.states)
    for edit in edits:
        step, problem = Step(edit, level, frames, register), None
        try:
            level = step.with_ids_of_parts(_ACTIONS[edit.action](level, step))
            edit = replace(edit, made=step.made)
        except ComnsenseError as error:
            problem = str(error)
        except Exception as error:  # one stored correction must never stop every plan
            problem = f"its shape cannot be computed ({error!r})"
        kept.append(edit)
        states.append(_state(edit, frames, problem))
    return Applied(level, tuple(kept), tuple(states))


def apply_to_plan(plan: Plan, edit: Edit, frames: ScanFrames) -> tuple[Plan, Correction]:
    """Apply a correction that changes no level, such as the project's name or the location."""
    state = _state(edit, frames)
    if edit.action == "project":
        return replace(plan, project=edit.arguments[0] or None), state
    if state.place:
        line = segment_of(state.place)
        first, second = map(place_on_earth, edit.given("LAT,LON"))
        try:
            plan = replace(plan, location=Georeference.through(line.start, first, line.end, second))
        except ComnsenseError as error:
            state = replace(state, problem=str(error))
    return plan, state


def _state(edit: Edit, frames: ScanFrames, problem: str | None = None) -> Correction:
    index = place = None
    if edit.place and (index := frames.level_of(edit.place)) is not None:
        place = frames.shape_of(edit.place)
    elif edit.place:
        problem = "its storey is no longer in the plan"
    return Correction(edit.number, edit.text, index, place, problem, edit.action, edit.arguments)


def without(
    number: int, draft: Level, edits: Sequence[Edit], frames: ScanFrames, register: IdRegister
) -> Applied:
    """Apply all corrections but one. Later moves and flips of what it changed are tied anew."""
    at = [edit.number for edit in edits].index(number)
    applied = apply_edits(Applied(draft), edits[:at], frames, register)
    changed: set[str] = set()
    if later := edits[at + 1 :]:
        levels = applied.level, apply_edits(applied, [edits[at]], frames, register).level
        old, new = ({one.id: one for _, one in features_of(level)} for level in levels)
        changed = {id_ for id_ in old if old[id_] is not new.get(id_)}
    for edit in later:
        if edit.action in ("move", "swing") and edit.targets[0].id in changed:
            with suppress(CorrectionError):
                edit = tied(edit, [applied.level], 0, frames)
        applied = apply_edits(applied, [edit], frames, register)
    return applied


def difference(before: Level, after: Level, edit: Edit) -> str:
    """What a correction did, as clauses to follow its text."""
    old, new = ({one.id: one for _, one in features_of(level)} for level in (before, after))
    lists = {"new": [i for i in new if i not in old], "gone": [i for i in old if i not in new]}
    if edit.action == "merge":
        was, now = old[edit.targets[0].id], new[edit.targets[0].id]
        if isinstance(was, Space) and isinstance(now, Space) and was.status != now.status:
            lists["inferred until you confirm it"] = [now.id]
    if edit.action == "split" and not any(isinstance(new[i], Space) for i in lists["new"]):
        lists["still one space, until you cut its other arm too"] = [edit.targets[0].id]
    return "".join(f"; {word}: {_some(ids)}" for word, ids in lists.items() if ids)


def _some(ids: Sequence[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(ids[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
