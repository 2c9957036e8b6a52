"""A plan as RViz markers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.segments import ring_edges
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.export.bodies import bodies_of, measured_part
from comnsense_ros.export.heights import span_of
from comnsense_ros.export.measures import extent_of
from comnsense_ros.nodes.display import markers
from comnsense_ros.nodes.display.markers import Colour, lift

_FLOORS: dict[str, Colour] = {
    "rooms": (0.80, 0.89, 0.97, 1.0),
    "hallways": (0.93, 0.93, 0.88, 1.0),
    "inferred": (0.99, 0.90, 0.78, 1.0),
}
_INK: Colour = (0.1, 0.1, 0.12, 1.0)
_STOREY_INKS = (_INK, (0.0, 0.3, 0.65, 1.0), (0.0, 0.45, 0.25, 1.0), (0.5, 0.15, 0.5, 1.0))
_INFERRED_INK: Colour = (0.75, 0.4, 0.0, 1.0)
_DOOR: Colour = (0.55, 0.35, 0.15, 1.0)
_OPENING: Colour = (0.5, 0.5, 0.55, 1.0)
_FLEET: Colour = (0.0, 0.55, 0.45, 1.0)
_QUERY: Colour = (0.84, 0.15, 0.16, 1.0)
_WINDOW: Colour = (0.12, 0.44, 0.7, 1.0)
_FIXTURES: dict[str, tuple[str, Colour, float]] = {
    "obstacle": ("obstacles", (0.69, 0.54, 0.41, 1.0), 0.05),
    "stairs": ("stairs", (0.55, 0.47, 0.75, 1.0), 0.08),
    "column": ("columns", _INK, 0.3),
}
_DASH = 0.25


def _fill(outline: shapely.Polygon) -> Floats:
    """Cover the outline with triangles, anticlockwise, since RViz culls the other side."""
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(outline))
    return shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]


def _dashes(ends: Iterable[Floats]) -> Iterator[Floats]:
    for start, end in ends:
        pairs = max(1, round(float(np.linalg.norm(end - start)) / _DASH / 2))
        yield np.linspace(start, end, 2 * pairs)


def _sides(outline: shapely.Polygon) -> Floats:
    return ring_edges(shapely.get_coordinates(outline.exterior)[:-1])


def _layer(space: Space) -> str:
    return "inferred" if space.status == "inferred" else f"{space.kind}s"


def _caption(space: Space) -> str:
    guess = f"?\n{space.confidence:.0%}" if space.status == "inferred" else ""
    ceiling = f"\nh={space.ceiling_height:.2f}" if space.ceiling_height else ""
    title = (space.name or space.id).replace(" ", "\n")  # RViz draws spaces far too wide
    return title + guess + ceiling


def _level_markers(level: Level, is_only: bool) -> Iterator[Any]:
    z, prefix = level.elevation, f"level {level.index} "
    for layer, colour in _FLOORS.items():
        floors = (lift(_fill(s.outline), z + 0.02) for s in level.spaces if _layer(s) == layer)
        yield markers.triangles(prefix + layer, floors, colour)
    walls = bodies_of(measured_part(level)).walls[:, [0, 1, 2, 0, 2, 3]]
    ink = _STOREY_INKS[level.index % len(_STOREY_INKS)]
    yield markers.triangles(prefix + "measured walls", [lift(walls, z + 0.3)], ink)
    guessed = [wall.ends for wall in level.walls if wall.status == "inferred"]
    guessed += [side for s in level.spaces if s.status == "inferred" for side in _sides(s.outline)]
    dashes = (lift(dash, z + 0.25) for dash in _dashes(guessed))
    yield markers.lines(prefix + "inferred walls", dashes, _INFERRED_INK, 0.06)
    doors = (lift(door.ends, z + 0.25) for door in level.doors)
    yield markers.lines(prefix + "doors", doors, _DOOR, 0.05)
    openings = (lift(dash, z + 0.1) for dash in _dashes(one.ends for one in level.openings))
    yield markers.lines(prefix + "openings", openings, _OPENING, 0.03)
    zones = (lift(_sides(zone.outline), z + 0.1) for zone in level.zones)
    yield markers.lines(prefix + "zones", zones, _FLEET, 0.05)
    stations = (lift(station.at, z + 0.1) for station in level.stations)
    yield markers.balls(prefix + "stations", stations, _FLEET, 0.25)
    yield from _height_markers(level, prefix)
    for number, space in enumerate(level.spaces):
        at = lift(extent_of(space.outline).middle, z + 0.6)
        colour = _INFERRED_INK if space.status == "inferred" else ink
        yield markers.label(prefix + "labels", number, _caption(space), at, colour, 0.45)
    if len(walls) and not is_only:
        corner = lift(walls.min(axis=(0, 1)) - (1.5, -level.index), z + 0.6)
        yield markers.label(prefix + "title", 0, f"Level_{level.index}", corner, ink, 0.7)


def _height_markers(level: Level, prefix: str) -> Iterator[Any]:
    """A window is a frame from its sill to its head."""
    z = level.elevation
    for status, colour in (("measured", _WINDOW), ("inferred", _INFERRED_INK)):
        frames = (
            ring_edges(np.r_[lift(one.ends, z + span.bottom), lift(one.ends[::-1], z + span.top)])
            for one in level.windows
            if one.status == status
            for span in [span_of(one, math.inf)]
        )
        ends = (frame.reshape(-1, 3) for frame in frames)
        yield markers.lines(f"{prefix}{status} windows", ends, colour, 0.05)
    for kind, (name, colour, height) in _FIXTURES.items():
        own = (lift(_fill(one.outline), z + height) for one in level.fixtures if one.kind == kind)
        yield markers.triangles(prefix + name, own, colour)


@remembered
def _storey_markers(level: Level, is_only: bool) -> list[Any]:
    return list(_level_markers(level, is_only))


def plan_markers(plan: Plan, frame_id: str) -> Any:
    drawn = (m for one in plan.levels for m in _storey_markers(one, len(plan.levels) == 1))
    return markers.replacement(frame_id, drawn)


def _inset(area: shapely.Polygon) -> shapely.Polygon:
    """The inset keeps a query from hiding the dashes of the room that it asks for."""
    inner = area.buffer(-_DASH, join_style="mitre")
    return inner if isinstance(inner, shapely.Polygon) and inner.area > area.area / 2 else area


def _query_markers(level: Level) -> Iterator[Any]:
    z, prefix = level.elevation + 0.35, f"level {level.index} "
    areas = (lift(_sides(_inset(query.area)), z) for query in level.queries)
    yield markers.lines(prefix + "areas", areas, _QUERY, 0.04)
    stands = (lift(query.stand, z) for query in level.queries)
    yield markers.balls(prefix + "places to stand", stands, _QUERY, 0.25)
    for number, query in enumerate(level.queries):
        at = lift(np.add(query.stand, (0.35, 0.0)), z + 0.3)
        yield markers.label(prefix + "ranks", number, str(query.rank), at, _QUERY, 0.45)


def query_markers(plan: Plan, frame_id: str) -> Any:
    return markers.replacement(frame_id, (m for one in plan.levels for m in _query_markers(one)))
