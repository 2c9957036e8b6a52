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
from comnsense_ros.evaluation.building.alterations import (
    hang_mirror,
    with_alcoves,
    with_open_fronts,
)
from comnsense_ros.evaluation.building.doorways import BuiltDoorway, find_doorways
from comnsense_ros.evaluation.building.furniture import DOOR_HEIGHT, furnish
from comnsense_ros.evaluation.building.mesh import Mesh
from comnsense_ros.evaluation.building.pieces import Piece, along
from comnsense_ros.evaluation.building.shapes import band, edges_of, segments_in, stretch
from comnsense_ros.evaluation.building.stairs import Stairs
from comnsense_ros.evaluation.routing.navigation import Navigator

BODY_RADIUS = 0.2
SILL = 0.9
EYE_LEVEL = 1.5
WINDOW_SPACING = 2.8
GLASS_FRONT_SHARE = 0.12
INNER_WINDOW_SHARE = 0.06
"""A sensor sees through this share of the rooms' walls along a hallway, unlike the other glass."""
FULL_LENGTH_SHARE = 0.15


class FurnishedStorey:
    def __init__(
        self,
        level: Level,
        stairs: Stairs | None,
        closed: Collection[str],
        clutter: float,
        untidy: bool,
        rng: np.random.Generator,
    ) -> None:
        self.level = level
        self.stairs = stairs
        # What was built must not depend on how much furniture is drawn from `rng`.
        builder = rng.spawn(1)[0]
        if untidy:
            stairwell = next(filter(self.is_stairwell, level.spaces), None)
            self.level = level = with_alcoves(level, stairwell, builder)
        self.doorways = find_doorways(level, closed)
        if untidy:
            self.doorways = list(with_open_fronts(self.doorways, builder))
        self._cuts = shapely.union_all([Polygon(), *(each.cut for each in self.doorways)])
        self.mirrors: list[Segment] = []
        """Each is the foot of a mirror that faces left. Add your own before a ray is cast."""
        for space in level.spaces if untidy else ():
            self.mirrors += hang_mirror(self.faces(space), builder)
        self.furniture: dict[str, list[Piece]] = {
            space.id: furnish(space, self.doorways_of(space.id), self.mirrors, clutter, untidy, rng)
            for space in level.spaces
            if not self.is_stairwell(space)
        }
        self._floor = shapely.union_all([space.outline for space in level.spaces])
        self._glass: list[tuple[Segment, float]] = []
        self._inner_windows: list[tuple[Polygon, float]] = []
        self._outdoors: list[Polygon] = []
        self._glaze(rng, builder if untidy else None)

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

    def windows(self, ceiling: float) -> list[tuple[Segment, float]]:
        """Each window above a sill, with its head. Those that furniture hides are left out."""
        boxes = (box for own in self.furniture.values() for piece in own for box in piece.boxes)
        tall = [outline.buffer(0.15) for outline, _, high in boxes if high > EYE_LEVEL]
        hidden = shapely.union_all([Polygon(), *tall])
        glazed = [(foot, _glass_head(ceiling)) for foot, sill in self._glass if sill == SILL]
        holes = (hole for hole, sill in self._inner_windows if sill == SILL)
        glazed += [(max(edges_of(h), key=lambda e: e.length), DOOR_HEIGHT) for h in holes]
        return [
            one for one in glazed if (LineString(one[0].ends) - hidden).length > one[0].length / 2
        ]

    def build(self, mesh: Mesh, ceiling: float, top: float) -> None:
        """Add the surfaces. Walls reach `top`, past the ceiling, to close the stairwell."""
        z = self.level.elevation
        slab = self.stairs.slab() if self.stairs else [shapely.box(*self._floor.bounds)]
        for rectangle in slab:
            mesh.flat(rectangle, z)
            mesh.flat(rectangle, z + ceiling)
        windows = shapely.union_all([Polygon(), *(each for each, _ in self._inner_windows)])
        fronts = shapely.union_all([Polygon(), *(d.cut for d in self.doorways if d.open_front)])
        for space in self.level.spaces:
            boundary = space.outline.boundary
            for foot in segments_in(boundary.difference(self._cuts.union(windows))):
                mesh.upright(foot, z, top)
            for foot in segments_in(boundary.intersection(self._cuts.union(windows) - fronts)):
                mesh.upright(foot, z + DOOR_HEIGHT, top)
        for window, sill in self._inner_windows:
            for foot in segments_in(self._floor.boundary.intersection(window)):
                mesh.upright(foot, z, z + sill)
            mesh.flat(window, z + sill)
            mesh.flat(window, z + DOOR_HEIGHT)
            for reveal in segments_in(window.boundary.difference(self._floor)):
                mesh.upright(reveal, z + sill, z + DOOR_HEIGHT)
        for doorway in self.doorways:
            self._build_doorway(mesh, doorway, top)
        for foot in self.mirrors:
            mesh.mirror(foot, z + 0.1, z + DOOR_HEIGHT)
        for thing in self._outdoors:
            mesh.box(thing, z, top)
        for foot, sill in self._glass:
            mesh.upright(foot, z + sill, z + _glass_head(ceiling), glass=True)
        for pieces in self.furniture.values():
            for rectangle, low, high in (box for piece in pieces for box in piece.boxes):
                mesh.box(rectangle, z + low, z + high)

    def _build_doorway(self, mesh: Mesh, doorway: BuiltDoorway, top: float) -> None:
        z, door = self.level.elevation, doorway.door
        for jamb in segments_in(doorway.cut.boundary.difference(self._floor)):
            mesh.upright(jamb, z, top if doorway.open_front else z + DOOR_HEIGHT)
        if doorway.left - doorway.right > 0.01 and not doorway.open_front:
            mesh.flat(band(door, doorway.right, doorway.left), z + DOOR_HEIGHT)
        if not doorway.open:
            middle = (doorway.right + doorway.left) / 2
            mesh.box(band(door, middle - 0.02, middle + 0.02), z, z + DOOR_HEIGHT)

    def _glaze(self, rng: np.random.Generator, untidy: np.random.Generator | None) -> None:
        hallways = shapely.union_all([Polygon(), *(each.outline for each in self.level.hallways)])
        for room in self.level.rooms:
            for face in self.faces(room):
                if face.length < 1.8 or self.is_stairwell(room):
                    continue
                pane = stretch(face, 0.3, min(face.length - 0.3, 3.3))
                behind = LineString(pane.ends - pane.normal * 0.45)
                if not band(face, -3.0, -0.05).intersects(self._floor):
                    if untidy and untidy.random() < FULL_LENGTH_SHARE:
                        self._add_view(face, untidy)
                    else:
                        self._add_windows(face, rng)
                elif hallways.contains(behind):
                    self._add_front(pane, hallways, rng.random())

    def _add_windows(self, wall: Segment, rng: np.random.Generator) -> None:
        bays = max(1, round(wall.length / WINDOW_SPACING))
        half = wall.length / bays * rng.uniform(0.22, 0.36)
        for centre in (np.arange(bays) + 0.5) * wall.length / bays:
            pane = band(stretch(wall, centre - half, centre + half), 0.015, 0.02)
            self._glass.append((max(edges_of(pane), key=lambda edge: edge.length), SILL))

    def _add_view(self, wall: Segment, rng: np.random.Generator) -> None:
        """Rays stray through a window down to the floor, and some meet a tree."""
        pane = along(wall, rng.uniform(0.7, 1.6), rng)
        self._inner_windows.append((band(pane, -0.25, 0.02), 0.1))
        spots = pane.middle - wall.normal * 5.0 + rng.uniform(-3.5, 3.5, (12, 2))
        trees = (shapely.Point(spot).buffer(rng.uniform(0.1, 0.45)).envelope for spot in spots)
        self._outdoors += [
            tree for tree in trees if isinstance(tree, Polygon) and tree.distance(self._floor) > 1
        ]

    def _add_front(self, pane: Segment, hallways: BaseGeometry, draw: float) -> None:
        thickness = hallways.distance(shapely.Point(pane.middle))
        through = band(pane, -thickness - 0.02, 0.02)
        if draw < GLASS_FRONT_SHARE:
            self._glass += [(edge, 0.1) for edge in edges_of(through)]
        elif draw < GLASS_FRONT_SHARE + INNER_WINDOW_SHARE:
            self._inner_windows.append((through, SILL))


def _glass_head(ceiling: float) -> float:
    return min(2.2, ceiling - 0.2)
