"""One furnished storey, as surfaces for a sensor and as floor for a walker."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient

from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.evaluation.building.doorways import BuiltDoorway, find_doorways
from comnsense_ros.evaluation.building.furniture import DOOR_HEIGHT, Piece, furnish
from comnsense_ros.evaluation.building.mesh import Mesh
from comnsense_ros.evaluation.building.shapes import band, edges_of, segments_in, stretch
from comnsense_ros.evaluation.building.stairs import Stairs
from comnsense_ros.evaluation.routing.navigation import Navigator

BODY_RADIUS = 0.2
SILL = 0.9
WINDOW_SPACING = 2.8
GLASS_FRONT_SHARE = 0.12
INNER_WINDOW_SHARE = 0.06
"""A sensor sees through this share of the rooms' walls along a hallway, unlike the other glass."""


class FurnishedStorey:
    def __init__(
        self,
        level: Level,
        stairs: Stairs | None,
        closed: Collection[str],
        clutter: float,
        rng: np.random.Generator,
    ) -> None:
        self.level = level
        self.stairs = stairs
        self.doorways = find_doorways(level, closed)
        self.furniture: dict[str, list[Piece]] = {
            space.id: furnish(space, self.doorways_of(space.id), clutter, rng)
            for space in level.spaces
            if not self.is_stairwell(space)
        }
        self._cuts = shapely.union_all([Polygon(), *(each.cut for each in self.doorways)])
        self._floor = shapely.union_all([space.outline for space in level.spaces])
        self._glass: list[tuple[Segment, float]] = []
        self._inner_windows: list[Polygon] = []
        self._glaze(rng)

    def is_stairwell(self, space: Space) -> bool:
        return self.stairs is not None and space.id == self.stairs.space_id(self.level)

    def doorways_of(self, space_id: str) -> list[BuiltDoorway]:
        return [doorway for doorway in self.doorways if space_id in doorway.spaces]

    def faces(self, space: Space) -> list[Segment]:
        """It returns the space's straight walls, seen from the left and stopping at doorways."""
        walls = orient(space.outline).boundary.difference(self._cuts)
        return segments_in(shapely.line_merge(walls, directed=True).simplify(0.01))

    @cached_property
    def navigator(self) -> Navigator:
        floors = [space.outline.buffer(-BODY_RADIUS) for space in self.level.spaces]
        floors += [
            doorway.crossing.buffer(
                max(0.12, doorway.door.length / 2 - BODY_RADIUS), cap_style="flat"
            )
            for doorway in self.doorways
            if doorway.open
        ]
        obstacles = [piece.footprint for pieces in self.furniture.values() for piece in pieces]
        obstacles += [self.stairs.well] if self.stairs else []
        blocked = shapely.union_all([Polygon(), *(each.buffer(BODY_RADIUS) for each in obstacles)])
        return Navigator(shapely.union_all(floors).difference(blocked), self.level.spaces)

    def build(self, mesh: Mesh, ceiling: float, top: float) -> None:
        """Add the surfaces. Walls reach `top`, past the ceiling, to close the stairwell."""
        z = self.level.elevation
        slab = self.stairs.slab() if self.stairs else [shapely.box(*self._floor.bounds)]
        for rectangle in slab:
            mesh.flat(rectangle, z)
            mesh.flat(rectangle, z + ceiling)
        windows = shapely.union_all([Polygon(), *self._inner_windows])
        for space in self.level.spaces:
            boundary = space.outline.boundary
            for foot in segments_in(boundary.difference(self._cuts.union(windows))):
                mesh.upright(foot, z, top)
            for foot in segments_in(boundary.intersection(self._cuts.union(windows))):
                mesh.upright(foot, z + DOOR_HEIGHT, top)
            for foot in segments_in(boundary.intersection(windows)):
                mesh.upright(foot, z, z + SILL)
        for window in self._inner_windows:
            mesh.flat(window, z + SILL)
            mesh.flat(window, z + DOOR_HEIGHT)
            for reveal in segments_in(window.boundary.difference(self._floor)):
                mesh.upright(reveal, z + SILL, z + DOOR_HEIGHT)
        for doorway in self.doorways:
            self._build_doorway(mesh, doorway)
        for foot, sill in self._glass:
            mesh.upright(foot, z + sill, z + min(2.2, ceiling - 0.2), glass=True)
        for pieces in self.furniture.values():
            for rectangle, low, high in (box for piece in pieces for box in piece.boxes):
                mesh.box(rectangle, z + low, z + high)

    def _build_doorway(self, mesh: Mesh, doorway: BuiltDoorway) -> None:
        z, door = self.level.elevation, doorway.door
        for jamb in segments_in(doorway.cut.boundary.difference(self._floor)):
            mesh.upright(jamb, z, z + DOOR_HEIGHT)
        if doorway.left - doorway.right > 0.01:
            mesh.flat(band(door, doorway.right, doorway.left), z + DOOR_HEIGHT)
        if not doorway.open:
            middle = (doorway.right + doorway.left) / 2
            mesh.box(band(door, middle - 0.02, middle + 0.02), z, z + DOOR_HEIGHT)

    def _glaze(self, rng: np.random.Generator) -> None:
        hallways = shapely.union_all([Polygon(), *(each.outline for each in self.level.hallways)])
        for room in self.level.rooms:
            for face in self.faces(room):
                if face.length < 1.8 or self.is_stairwell(room):
                    continue
                pane = stretch(face, 0.3, min(face.length - 0.3, 3.3))
                behind = LineString(pane.ends - pane.normal * 0.45)
                if not band(face, -3.0, -0.05).intersects(self._floor):
                    self._add_windows(face, rng)
                elif hallways.contains(behind):
                    self._add_front(pane, hallways, rng.random())

    def _add_windows(self, wall: Segment, rng: np.random.Generator) -> None:
        bays = max(1, round(wall.length / WINDOW_SPACING))
        half = wall.length / bays * rng.uniform(0.22, 0.36)
        for centre in (np.arange(bays) + 0.5) * wall.length / bays:
            pane = band(stretch(wall, centre - half, centre + half), 0.015, 0.02)
            self._glass.append((max(edges_of(pane), key=lambda edge: edge.length), SILL))

    def _add_front(self, pane: Segment, hallways: BaseGeometry, draw: float) -> None:
        thickness = hallways.distance(shapely.Point(pane.middle))
        through = band(pane, -thickness - 0.02, 0.02)
        if draw < GLASS_FRONT_SHARE:
            self._glass += [(edge, 0.1) for edge in edges_of(through)]
        elif draw < GLASS_FRONT_SHARE + INNER_WINDOW_SHARE:
            self._inner_windows.append(through)
