"""An IFC4 model: storeys, spaces, walls with their doors and windows, columns and stairs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.plan import Door, Fixture, Level, Plan, Space, Wall, Window
from comnsense_ros.export.bodies import (
    Bodies,
    bodies_of,
    leaf_in,
    rings_of,
    widened,
    window_bodies,
)
from comnsense_ros.export.formats.ifc_model import Entity, IfcModel, label
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.heights import rise_of, span_of
from comnsense_ros.export.measures import name_of, wall_height


def ifc_files(plan: Plan, options: Options) -> Files:
    model = IfcModel(plan.survey_id or min(plan.contributors, default=""), plan.project or "Survey")
    site = model.add("IfcSite", "", Name="Site", ObjectPlacement=model.place(None))
    building = model.add("IfcBuilding", "", Name="Building", ObjectPlacement=model.place(site))
    storeys = [_Storey(model, building, level, plan) for level in plan.levels]
    model.aggregate(model.project, [site])
    model.aggregate(site, [building])
    model.aggregate(building, [storey.filled() for storey in storeys])
    return {"plan.ifc": model.file.to_string()}


class _Storey:
    def __init__(self, model: IfcModel, building: Entity, level: Level, plan: Plan) -> None:
        self.model, self.level, self.plan = model, level, plan
        self.height = wall_height(plan, level)
        self.entity = model.add(
            "IfcBuildingStorey",
            _storey_key(level),
            Name=f"Level {level.index}",
            Elevation=float(level.elevation),
            ObjectPlacement=model.place(building, z=level.elevation),
        )

    def filled(self) -> Entity:
        level, model = self.level, self.model
        model.aggregate(self.entity, [self._space(space) for space in level.spaces])
        bodies = bodies_of(level)
        footprints, hosts = _over_doorways(level, bodies)
        elements = [self._wall(*pair) for pair in zip(level.walls, footprints, strict=True)]
        for index, (door, doorway) in enumerate(zip(level.doors, bodies.doors, strict=True)):
            if index not in hosts:
                hosts[index] = len(elements)
                lintel = Wall(door.start, door.end, f"wall_over_{door.id}", status=door.status)
                elements.append(self._wall(lintel, doorway, confidence=False))
            elements.append(self._door(door, doorway, elements[hosts[index]]))
        for window, pane, host in zip(
            level.windows, *window_bodies(level, bodies.walls), strict=True
        ):
            # A guess cuts no hole in a wall that was measured.
            wall = (
                None
                if host is None or level.walls[host].status != window.status
                else elements[host]
            )
            elements.append(self._filling("IfcWindow", window, pane, wall, {}))
        elements += self._fixtures()
        if elements:
            model.add(
                "IfcRelContainedInSpatialStructure",
                self.entity.GlobalId,
                RelatingStructure=self.entity,
                RelatedElements=elements,
            )
        return self.entity

    def _element(
        self,
        kind: str,
        feature: Space | Wall | Door | Window | Fixture,
        rings: list[Floats],
        height: float,
        z: float = 0.0,
    ) -> Entity:
        """Placed at its first corner, with x along its first side, as BIM tools expect."""
        (x, y), (run, rise) = as_point(rings[0][0]), rings[0][1] - rings[0][0]
        pose = Pose2(x, y, math.atan2(rise, run))
        inferred = feature.status == "inferred"
        return self.model.add(
            kind,
            feature.id,
            Name=label(name_of(feature.id)[:240] + " (inferred)" * inferred),
            Description=feature.status,
            ObjectPlacement=self.model.place(self.entity, pose, z),
            Representation=self.model.prism([*map(pose.inverse().apply, rings)], height, inferred),
        )

    def _space(self, space: Space) -> Entity:
        element = self._element(
            "IfcSpace", space, rings_of(space.outline), space.ceiling_height or self.height
        )
        element.LongName = label(space.name or space.kind.capitalize())
        element.ObjectType = space.kind.capitalize()
        element.PredefinedType = "SPACE"
        tolerance = {"AreaTolerance": float(space.area_tolerance)} if space.area_tolerance else {}
        self.model.describe(
            element,
            {
                "Status": space.status,
                "Confidence": float(space.confidence),
                "HeightMeasured": space.ceiling_height is not None,
                **tolerance,
            },
        )
        if space.status == "measured":
            self.model.set_floor_area(element, round(space.outline.area, 3))
        return element

    def _wall(self, wall: Wall, footprint: Floats, confidence: bool = True) -> Entity:
        element = self._element("IfcWall", wall, [footprint], self.height)
        known = wall.thickness > 0 and wall.status == "measured"
        sureness = {"Confidence": float(wall.confidence)} if confidence else {}
        self.model.describe(
            element, {"Status": wall.status, "ThicknessMeasured": bool(known), **sureness}
        )
        return element

    def _door(self, door: Door, doorway: Floats, wall: Entity) -> Entity:
        facts: dict[str, str | bool] = {
            "Connects": ", ".join(door.connects),
            "FoundClosed": bool(door.closed),
        }
        return self._filling("IfcDoor", door, doorway, wall, facts)

    def _filling(
        self,
        kind: str,
        feature: Door | Window,
        body: Floats,
        wall: Entity | None,
        facts: Mapping[str, str | bool],
    ) -> Entity:
        """A door or a window, and the opening that it fills in its wall."""
        span = span_of(feature, self.height)
        element = self._element(kind, feature, [leaf_in(body)], span.height, span.bottom)
        element.OverallWidth, element.OverallHeight = feature.length, span.height
        element.PredefinedType = kind.removeprefix("Ifc").upper()
        self.model.describe(
            element, {"Status": feature.status, **facts, "HeightMeasured": span.is_measured}
        )
        if wall is None:
            return element
        void = widened(body[None], 0, 0.2)[0]
        opening = self._element("IfcOpeningElement", feature, [void], span.height, span.bottom)
        opening.PredefinedType = "OPENING"
        self.model.add(
            "IfcRelVoidsElement",
            feature.id,
            RelatingBuildingElement=wall,
            RelatedOpeningElement=opening,
        )
        self.model.add(
            "IfcRelFillsElement",
            feature.id,
            RelatingOpeningElement=opening,
            RelatedBuildingElement=element,
        )
        return element

    def _fixtures(self) -> Iterator[Entity]:
        """Stairs are the room that they take, from their lower storey up."""
        for fixture in self.level.fixtures:
            rings, facts = rings_of(fixture.outline), {"Status": fixture.status}
            if fixture.kind == "column":
                element = self._element("IfcColumn", fixture, rings, self.height)
                self.model.describe(element, facts)
                yield element
            elif fixture.kind == "stairs" and (rise := rise_of(fixture, self.level, self.plan)) > 0:
                element = self._element("IfcStair", fixture, rings, rise)
                self.model.describe(element, {**facts, "LeadsTo": f"Level {fixture.leads_to}"})
                yield element


def _storey_key(level: Level) -> str:
    """A storey's index changes when one below it is added, but its oldest space stays."""
    ids = (one.id for one in level.rooms or level.spaces)
    return min(ids, key=lambda id_: (len(id_), id_), default=str(level.index))


def _over_doorways(level: Level, bodies: Bodies) -> tuple[Floats, dict[int, int]]:
    """A plan's walls stop at doorways, but in IFC a door sits in a wall.

    Returns the footprints with one wall run on across each doorway, and that wall by door.
    """
    footprints = bodies.walls.copy()
    hosts: dict[int, int] = {}
    thickest_first = sorted(bodies.jambs.tolist(), key=lambda pair: -level.walls[pair[1]].thickness)
    for door, wall in thickest_first:
        if door in hosts or level.walls[wall].status != level.doors[door].status:
            continue
        direction, corners = level.walls[wall].direction, footprints[wall]
        if abs(direction @ level.doors[door].direction) < math.cos(math.radians(5)):
            continue
        hosts[door] = wall
        reach = bodies.doors[door] @ direction
        now = corners @ direction
        wanted = np.where([0, 1, 1, 0], np.maximum(now, reach.max()), np.minimum(now, reach.min()))
        corners += np.outer(wanted - now, direction)
    return footprints, hosts
