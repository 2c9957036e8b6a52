"""Corrections that leave the graph alone: windows, fixtures, swings and robots' places."""

from __future__ import annotations

import math
from typing import cast

import numpy as np
import shapely
from shapely import LineString

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry.strips import offset_of, part_of, shared_length, span_on
from comnsense_ros.core.model.floor_graph import THICKEST_WALL
from comnsense_ros.core.model.graph_edits import NARROWEST
from comnsense_ros.core.model.plan import (
    Fixture,
    FixtureKind,
    Level,
    Station,
    StationKind,
    Swing,
    Window,
    Zone,
    ZoneKind,
)
from comnsense_ros.server.corrections.features import Feature, added, rewritten, shape_of
from comnsense_ros.server.corrections.redrawing import is_in_a_wall, redrawn
from comnsense_ros.server.corrections.step import Step


def set_swing(level: Level, step: Step) -> Level:
    door, leaf = step.require(level, step.target), step.line
    is_at_end = np.subtract(leaf.start, door.middle) @ door.direction > 0
    swing = Swing(
        "end" if is_at_end else "start", "left" if leaf.direction @ door.normal > 0 else "right"
    )
    return step.amend(level, swing=swing)


def add_window(level: Level, step: Step) -> Level:
    """Add a window, in place of any that it overlaps."""
    line = step.line
    walls = [wall for wall in level.walls if shared_length(line, wall, THICKEST_WALL / 2) > 0]
    if not (walls and is_in_a_wall(level.graph, line)):
        raise CorrectionError("a window lies in a wall, and this one does not")
    wall = max(walls, key=lambda one: shared_length(line, one, 1) - abs(offset_of(line, one)))
    pane = part_of(wall, span_on(wall, line))
    if pane.length < NARROWEST:
        raise CorrectionError(f"a window is {NARROWEST:g} m wide or more")
    level = rewritten(
        level, "windows", lambda w: [] if shared_length(pane, w, NARROWEST) > 0.02 else [w]
    )
    id_ = step.id_for("windows", "window", LineString(pane.ends))
    return added(level, "windows", Window(pane.start, pane.end, id_, edited=True))


def add_fixture(level: Level, step: Step) -> Level:
    """Add a fixture, in place of any that it mostly covers. Stairs lead up, except at the top."""
    kind, outline = cast(FixtureKind, step.edit.action), step.shape
    _require_floor(level, outline, kind)
    others = [index for index in step.storeys if abs(index - level.index) == 1]
    leads_to = max(others, default=None) if kind == "stairs" else None
    level = rewritten(
        level, "fixtures", lambda f: [] if (f.outline & outline).area > f.outline.area / 2 else [f]
    )
    fixture = Fixture(
        step.id_for("fixtures", kind, outline), kind, outline, leads_to=leads_to, edited=True
    )
    return around(fixture, added(level, "fixtures", fixture), step)


def around(feature: Feature, level: Level, step: Step) -> Level:
    """Outline the spaces again around a column or stairs that were added or removed."""
    if isinstance(feature, Fixture) and feature.kind != "obstacle":
        return redrawn(level, level.graph, step, also=[feature.outline])
    return level


def add_zone(level: Level, step: Step) -> Level:
    kind: ZoneKind = "lift" if step.edit.action == "lift" else "keep_out"
    if kind == "keep_out":
        _require_floor(level, step.shape, "keep-out zone")
    return added(level, "zones", Zone(step.id_for("zones", kind, step.shape), kind, step.shape))


def add_station(level: Level, step: Step) -> Level:
    kind, line = cast(StationKind, step.edit.action), step.line
    _require_floor(level, shapely.Point(line.start), "robot's place")
    heading = math.atan2(*line.direction[::-1])
    id_ = step.id_for("stations", kind, shape_of(Station("", kind, line.start)))
    return added(level, "stations", Station(id_, kind, line.start, heading))


def _require_floor(level: Level, shape: shapely.Geometry, what: str) -> None:
    if not shapely.dwithin([space.outline for space in level.spaces], shape, 0.0).any():
        raise CorrectionError(f"the {what} would lie in no space")
