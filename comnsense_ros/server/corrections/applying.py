"""Applying stored corrections to a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from comnsense_ros.core.errors import ComnsenseError, CorrectionError
from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.review import Correction
from comnsense_ros.server.corrections import lines, marks, spaces
from comnsense_ros.server.corrections.edits import Edit, place_on_earth
from comnsense_ros.server.corrections.features import LINES, features_of, swapped
from comnsense_ros.server.corrections.ids import IdRegister
from comnsense_ros.server.corrections.places import ScanFrames
from comnsense_ros.server.corrections.step import Step
from comnsense_ros.server.corrections.tying import tied


@dataclass(frozen=True)
class Applied:
    """A plan with some corrections."""

    plan: Plan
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


def apply_edits(
    before: Applied, edits: Sequence[Edit], frames: ScanFrames, register: IdRegister
) -> Applied:
    plan, kept, states = before.plan, list(before.edits), list(before.states)
    for edit in edits:
        state = Correction(edit.number, edit.text, action=edit.action, arguments=edit.arguments)
        place = edit.line or next((target.place for target in edit.targets), None)
        if edit.action == "project":
            plan = replace(plan, project=edit.arguments[0] or None)
        elif place and (index := frames.level_of(place)) is not None:
            state = replace(state, level=index, place=frames.shape_of(place))
            step = Step(edit, plan, index, frames, register)
            try:
                plan, edit = _carried_out(plan, step), replace(edit, made=step.made)
            except ComnsenseError as error:
                state = replace(state, problem=str(error))
            except Exception as error:  # one stored correction must never stop every plan
                state = replace(state, problem=f"its shape cannot be computed ({error!r})")
        elif place:
            state = replace(state, problem="its storey is no longer in the plan")
        kept.append(edit)
        states.append(state)
    return Applied(plan, tuple(kept), tuple(states))


def _carried_out(plan: Plan, step: Step) -> Plan:
    if step.edit.action == "locate":
        first, second = map(place_on_earth, step.edit.given("LAT,LON"))
        location = Georeference.through(step.line.start, first, step.line.end, second)
        return replace(plan, location=location)
    level = step.with_ids_of_parts(_ACTIONS[step.edit.action](step.level, step))
    return replace(plan, levels=tuple(level if one is step.level else one for one in plan.levels))


def without(
    undone: Edit, draft: Plan, edits: Sequence[Edit], frames: ScanFrames, register: IdRegister
) -> Applied:
    """All the corrections but one. Later moves and flips of what it changed start from there."""
    at = edits.index(undone)
    applied = apply_edits(Applied(draft), edits[:at], frames, register)
    changed: set[str] = set()
    if later := edits[at + 1 :]:
        plans = applied.plan, apply_edits(applied, [undone], frames, register).plan
        old, new = ({f.id: f for one in p.levels for _, f in features_of(one)} for p in plans)
        changed = {id_ for id_ in old if old[id_] is not new.get(id_)}
    for edit in later:
        if edit.action in ("move", "swing") and edit.targets[0].id in changed:
            with suppress(CorrectionError):
                edit = tied(edit, applied.plan, 0, frames)
        applied = apply_edits(applied, [edit], frames, register)
    return applied
