"""A storey's features, as the page draws them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.plan import Level, Space, Station, Window, Zone
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.export.bodies import bodies_of, rings_of
from comnsense_ros.export.door_symbols import door_symbols
from comnsense_ros.export.drawing.labels import STEEPEST_FALL
from comnsense_ros.export.measures import extent_of
from comnsense_ros.export.report.facts import Facts, Feature, quality_of
from comnsense_ros.export.report.frame import Json, PageFrame
from comnsense_ros.export.text import area_text

WINDOW_DEPTH = 0.16  # m, as drawn
STATION = np.array([(0.35, 0), (-0.25, 0.25), (-0.1, 0), (-0.25, -0.25)])


def features_of(
    level: Level, frame: PageFrame, steps: Mapping[ScanKey, int], devices: Mapping[str, str]
) -> Iterator[Json]:
    """`steps` are the scans' places in the replay, and `devices` their names by recording."""
    bodies = bodies_of(level)
    facts = Facts(level, devices)

    def common(feature: Feature, kind: str, rings: list[Floats]) -> Json:
        seen = [steps[key] for key in feature.seen_by if key in steps]
        return {
            "id": feature.id,
            "kind": kind,
            "status": feature.status,
            "edited": feature.edited and not isinstance(feature, Space),  # see `names`
            "path": frame.path(rings, closed=True),
            "step": min(seen if feature.status == "measured" else [], default=len(steps)),
            "facts": facts.of(feature),
        }

    for space in level.spaces:
        yield common(space, space.kind, rings_of(space.outline)) | {
            "area": round(space.outline.area, 3),
            "areaText": area_text(space),
            "label": _label(space, frame),
        }
    for wall, body in zip(level.walls, bodies.walls, strict=True):
        yield common(wall, "wall", [body]) | {
            "ends": frame.points(wall.ends),
            "oneFace": wall.thickness == 0,
            "quality": quality_of(wall),
        }
    symbols = door_symbols(level, bodies.doors)
    for door, body, symbol in zip(level.doors, bodies.doors, symbols, strict=True):
        yield common(door, "door", [body]) | {
            "ends": frame.points(door.ends),
            "symbol": frame.path(symbol),
            "automatic": door.automatic,
        }
    for opening in level.openings:
        yield common(opening, "opening", [opening.ends]) | {
            "path": frame.path([opening.ends]),
            "ends": frame.points(opening.ends),
        }
    for window in level.windows:
        yield common(window, "window", [_pane(window)]) | {
            "ends": frame.points(window.ends),
            "symbol": frame.path([window.ends]),
        }
    for fixture in level.fixtures:
        yield common(fixture, fixture.kind, rings_of(fixture.outline))
    for zone in level.zones:
        yield _mark(zone, frame.shape(zone.outline), len(steps))
    for station in level.stations:
        arrow = Pose2(*station.at, station.heading).apply(STATION)
        yield _mark(station, frame.path([arrow], closed=True), len(steps))


def _mark(mark: Station | Zone, path: str, step: int) -> Json:
    """A station or zone. A person drew it, so it has no scans."""
    names = {"id": mark.id, "name": mark.name or ""}
    state = {"kind": mark.kind, "status": "measured", "edited": True, "step": step}
    return names | state | {"path": path, "facts": [("Id", mark.id)]}


def _pane(window: Window) -> Floats:
    sides = np.outer([-1, -1, 1, 1], window.normal) * WINDOW_DEPTH / 2
    corners: Floats = window.ends[[0, 1, 1, 0]] + sides
    return corners


def _label(space: Space, frame: PageFrame) -> Json:
    """Where a label goes, and how much room it has there. The page fits it to each zoom."""
    extent = extent_of(space.outline)
    tilt = (extent.frame.yaw + frame.pose.yaw + STEEPEST_FALL) % (math.pi / 2) - STEEPEST_FALL
    axes = Pose2(*extent.middle, tilt - frame.pose.yaw)
    reach = space.outline.length
    ends = axes.apply([(reach, 0), (-reach, 0), (0, reach), (0, -reach)])
    rays = shapely.linestrings(np.stack([np.broadcast_to(extent.middle, ends.shape), ends], axis=1))
    hits = shapely.intersection(rays, space.outline.boundary)
    clear = np.nan_to_num(shapely.distance(hits, shapely.Point(extent.middle)))
    return {
        "at": frame.points(extent.middle),
        "angle": round(-math.degrees(tilt), 1),
        "room": np.round(2 * clear.reshape(2, 2).min(axis=1), 2).tolist(),
    }
