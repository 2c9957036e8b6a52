"""An IFC storey: spaces, walls with their doors and windows, slabs, columns and stairs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Pose2, as_point, left_of
from comnsense_ros.core.model.plan import Door, Fixture, Level, Plan, Space, Status, Wall, Window
from comnsense_ros.export.bodies import bodies_of, leaf_in, middles_of, widened
from comnsense_ros.export.door_symbols import Hanging, hangings_of
from comnsense_ros.export.formats.ifc_model import Entity, IfcModel, Prism, Value, label
from comnsense_ros.export.formats.ifc_spaces import Bound, add_boundaries
from comnsense_ros.export.formats.ifc_walls import connect_walls, over_doorways, thickness_of
from comnsense_ros.export.heights import low_walls, rise_of, span_of
from comnsense_ros.export.masonry import apart, footprints_of, merged, polygons_in
from comnsense_ros.export.measures import SLAB, name_of, wall_height
from comnsense_ros.export.stairs import treads_of, way_of

_BESIDE = 0.15  # m from a face, where a space is looked for
_LENGTH = "IfcPositiveLengthMeasure"


class Storey:
    def __init__(self, model: IfcModel, building: Entity, level: Level, plan: Plan) -> None:
        self.model, self.level, self.plan = model, level, plan
        self.height = wall_height(plan, level)
        # A storey's index changes when one below it is added, but its oldest space stays.
        ids = (one.id for one in level.rooms or level.spaces)
        self.key = min(ids, key=lambda id_: (len(id_), id_), default=str(level.index))
        self.entity = model.add(
            "IfcBuildingStorey",
            self.key,
            Name=f"Level {level.index}",
            Elevation=float(level.elevation),
            ObjectPlacement=model.place(building, z=level.elevation),
        )
        self._floors = shapely.STRtree([space.outline for space in level.spaces])
        self._elements: list[Entity] = []
        self._bounds: list[Bound] = []

    def filled(self) -> Entity:
        level, model = self.level, self.model
        spaces = [self._space(space) for space in level.spaces]
        model.aggregate(self.entity, [entity for _, entity, _ in spaces])
        self._walls()
        for fixture in level.fixtures:
            if fixture.kind == "column":
                self._column(fixture)
            elif fixture.kind == "stairs":
                self._stairs(fixture)
        self._slabs()
        add_boundaries(model, spaces, self._bounds)
        if self._elements:
            related = {"RelatingStructure": self.entity, "RelatedElements": self._elements}
            model.add("IfcRelContainedInSpatialStructure", self.entity.GlobalId, **related)
        return self.entity

    def _product(
        self, kind: str, id_: str, status: Status, pose: Pose2, prisms: Sequence[Prism], **more: Any
    ) -> Entity:
        """Its placement is at the bottom of its first prism."""
        inferred, z = status == "inferred", prisms[0][1]
        own = [(area, bottom - z, height) for area, bottom, height in prisms]
        name = label(name_of(id_)[:240] + (" (inferred)" if inferred else ""))
        shape = self.model.shape(own, pose, inferred, more.pop("axis", 0))
        placed = {
            "ObjectPlacement": self.model.place(self.entity, pose, z),
            "Representation": shape,
        }
        product = self.model.add(
            kind, id_, **{"Name": name, "Description": status, **placed, **more}
        )
        if kind not in ("IfcSpace", "IfcOpeningElement"):
            self._elements.append(product)
        return product

    def _space(self, space: Space) -> tuple[Space, Entity, Pose2]:
        outline, height = space.outline, space.ceiling_height or self.height
        pose, kind = _corner_of(outline), space.kind.capitalize()
        names = {
            "LongName": label(space.name or kind),
            "ObjectType": kind,
            "PredefinedType": "SPACE",
        }
        entity = self._product(
            "IfcSpace", space.id, space.status, pose, [(outline, 0, height)], **names
        )
        facts: dict[str, Value] = {"Status": space.status, "Confidence": float(space.confidence)}
        facts["HeightMeasured"] = space.ceiling_height is not None
        if space.area_tolerance:
            facts["AreaTolerance"] = float(space.area_tolerance)
        self.model.describe(entity, facts)
        self.model.describe_common(entity, IsExternal=False)
        if space.status == "measured":
            sizes = {"NetFloorArea": outline.area, "NetPerimeter": outline.exterior.length}
            self.model.quantify(entity, **sizes, Height=height, NetVolume=outline.area * height)
        return space, entity, pose

    def _walls(self) -> None:
        level, gapped = self.level, bodies_of(self.level)
        whole, door_hosts = over_doorways(level, gapped)
        bodies, low = bodies_of(whole), low_walls(level)
        footprints = apart(footprints_of(whole, bodies), whole)
        # A guess cuts no hole in a wall that was measured.
        window_hosts = [
            host if host is not None and whole.walls[host].status == window.status else None
            for window, host in zip(level.windows, bodies.hosts, strict=True)
        ]
        holes = np.zeros(len(whole.walls))
        fillings: list[Door | Window] = [*level.doors, *level.windows]
        for one, host in zip(fillings, door_hosts + window_hosts, strict=True):
            if host is not None:
                holes[host] += one.length * span_of(one, self.height).height
        walls: dict[int | None, Entity] = {}
        for k, wall in enumerate(whole.walls):
            if footprints[k]:
                height = None if holes[k] else low.get(wall.id)
                is_known = bool(wall.thickness) and k < len(level.walls)
                walls[k] = self._wall(
                    wall, bodies.walls[k], footprints[k], height, holes[k], is_known
                )
        connect_walls(self.model, walls, bodies)
        hung = zip(level.doors, gapped.doors, hangings_of(level, gapped.doors), strict=True)
        for (door, doorway, hanging), host in zip(hung, door_hosts, strict=True):
            self._door(door, doorway, hanging, walls.get(host))
        for window, pane, at in zip(level.windows, bodies.windows, window_hosts, strict=True):
            element = self._filling("IfcWindow", window, pane, walls.get(at), {})
            kinds = {"PredefinedType": "WINDOW", "PartitioningType": "NOTDEFINED"}
            self.model.set_type(element, "Window", 0, **kinds)
        for opening, body in zip(level.openings, gapped.openings, strict=True):
            element = self.model.add(
                "IfcVirtualElement", opening.id, Name=label(name_of(opening.id))
            )
            self._elements.append(element)
            is_external = len(opening.connects) < 2
            self._bounds.append(Bound(element, Polygon(body), 0, self.height, is_external))

    def _wall(
        self,
        wall: Wall,
        body: Floats,
        parts: list[Polygon],
        low: float | None,
        holes: float,
        is_known: bool,
    ) -> Entity:
        axis, thickness, height = middles_of(body), thickness_of(body), low or self.height
        length, prisms = math.dist(*axis), [(part, 0, height) for part in parts]
        element = self._product("IfcWall", wall.id, wall.status, _along(axis), prisms, axis=length)
        kind, predefined = ("Low wall", "PARAPET") if low else ("Wall", "SOLIDWALL")
        name = f"{kind} {thickness * 1000:.0f} mm"
        self.model.set_type(element, name, thickness, PredefinedType=predefined)
        facts: dict[str, Value] = {"Status": wall.status, "Confidence": float(wall.confidence)}
        facts["ThicknessMeasured"] = is_known and wall.status == "measured"
        self.model.describe(element, {**facts, "HeightMeasured": low is not None})
        is_external, area = self._is_external(body), shapely.multipolygons(parts)
        self.model.describe_common(element, IsExternal=is_external, ExtendToStructure=low is None)
        self.model.quantify(
            element,
            **{"Length": length, "Width": thickness, "Height": height},
            **{"GrossFootprintArea": area.area, "GrossSideArea": length * height},
            **{"NetSideArea": length * height - holes, "GrossVolume": area.area * height},
            NetVolume=area.area * height - holes * thickness,
        )
        self._bounds.append(Bound(element, area, 0, height, is_external))
        return element

    def _is_external(self, body: Floats) -> bool:
        """Whether the plan has a space on only one side of it."""
        right, left = widened(body[None], 0, _BESIDE)[0].reshape(2, 2, 2)
        sides = shapely.linestrings([right, left])
        return len(set(self._floors.query(sides, "intersects")[0])) < 2

    def _door(self, door: Door, doorway: Floats, hanging: Hanging, wall: Entity | None) -> None:
        """In IFC a door opens towards its y axis."""
        if hanging.side @ door.normal < 0:
            doorway = doorway[[2, 3, 0, 1]]
        facts: dict[str, Value] = {"Connects": ", ".join(door.connects)}
        facts |= {"FoundClosed": bool(door.closed), "SwingKnown": door.swing is not None}
        element = self._filling("IfcDoor", door, doorway, wall, facts)
        if not hanging.angle:
            operation = "DOUBLE_DOOR_SLIDING"
        elif len(hanging.lines) > 1:
            operation = "DOUBLE_DOOR_SINGLE_SWING"
        else:
            is_left = left_of(hanging.latch - hanging.hinge) @ hanging.side > 0
            operation = f"SINGLE_SWING_{'LEFT' if is_left else 'RIGHT'}"
        name = name_of(operation.lower())
        self.model.set_type(element, name, 0, PredefinedType="DOOR", OperationType=operation)

    def _filling(
        self,
        kind: str,
        one: Door | Window,
        body: Floats,
        wall: Entity | None,
        facts: dict[str, Value],
    ) -> Entity:
        """A door or a window, and the opening that it fills in its wall."""
        model, span, pose = self.model, span_of(one, self.height), _along(body[:2])
        sizes = {"OverallWidth": one.length, "OverallHeight": span.height}
        leaf = [(Polygon(leaf_in(body)), span.bottom, span.height)]
        element = self._product(kind, one.id, one.status, pose, leaf, **sizes)
        model.describe(element, {"Status": one.status, **facts, "HeightMeasured": span.is_measured})
        is_external = self._is_external(body)
        drive = {"HasDrive": True} if isinstance(one, Door) and one.automatic else {}
        model.describe_common(element, IsExternal=is_external, **drive)
        model.quantify(element, Width=one.length, Height=span.height, Area=one.length * span.height)
        self._bounds.append(Bound(element, Polygon(body), span.bottom, span.height, is_external))
        if wall is not None:
            void = [(Polygon(widened(body[None], 0, 0.2)[0]), span.bottom, span.height)]
            hole = self._product("IfcOpeningElement", one.id, one.status, pose, void)
            hole.PredefinedType = "OPENING"
            model.add(
                "IfcRelVoidsElement",
                one.id,
                RelatingBuildingElement=wall,
                RelatedOpeningElement=hole,
            )
            model.add(
                "IfcRelFillsElement",
                one.id,
                RelatingOpeningElement=hole,
                RelatedBuildingElement=element,
            )
        return element

    def _column(self, column: Fixture) -> None:
        outline, height = column.outline, self.height
        prisms = [(outline, 0, height)]
        element = self._product("IfcColumn", column.id, column.status, _corner_of(outline), prisms)
        self.model.describe(element, {"Status": column.status})
        self.model.describe_common(element, IsExternal=False)
        sizes = {"CrossSectionArea": outline.area, "GrossVolume": outline.area * height}
        self.model.quantify(element, Length=height, **sizes)
        self._bounds.append(Bound(element, outline, 0, height))

    def _stairs(self, stairs: Fixture) -> None:
        """Add stairs to their lower storey. Those that lead to no known level rise by one."""
        rise = (
            self.height + SLAB
            if stairs.leads_to is None
            else rise_of(stairs, self.level, self.plan)
        )
        if rise <= 0:
            return
        treads = treads_of(stairs, rise)
        riser = rise / len(treads)
        prisms = [
            (tread, max(k - 1, 0) * riser, min(k + 1, 2) * riser)
            for k, tread in enumerate(treads)
            if tread.area > 1e-4
        ]
        element = self._product(
            "IfcStair", stairs.id, stairs.status, _corner_of(stairs.outline), prisms
        )
        leads = {} if stairs.leads_to is None else {"LeadsTo": f"Level {stairs.leads_to}"}
        self.model.describe(element, {"Status": stairs.status, **leads, "StepsMeasured": False})
        count, going = ("IfcCountMeasure", len(treads)), way_of(stairs).length / len(treads)
        steps = {"RiserHeight": (_LENGTH, riser), "TreadLength": (_LENGTH, going)}
        self.model.describe_common(element, NumberOfRiser=count, NumberOfTreads=count, **steps)

    def _slabs(self) -> None:
        """A slab lies under the spaces and their walls, with a well where stairs come up."""
        level = self.level
        areas = [*(one.outline for one in level.spaces), *(one.area for one in self._bounds)]
        wells = shapely.union_all(
            [one.outline for one in level.fixtures if rise_of(one, level, self.plan) < 0]
        )
        floors = [
            one for one in merged(np.array(areas)) if len(self._floors.query(one, "intersects"))
        ]
        parts = [part for one in floors for part in polygons_in(_without_specks(one) - wells)]
        for number, part in enumerate(sorted(parts, key=lambda one: -one.area), 1):
            key, prisms = f"slab_{number} {self.key}", [(part, -SLAB, SLAB)]
            name = f"Slab {number}, level {level.index}"
            slab = self._product("IfcSlab", key, "measured", _corner_of(part), prisms, Name=name)
            slab.Description = None
            self.model.set_type(slab, f"Floor {SLAB * 1000:.0f} mm", SLAB, PredefinedType="FLOOR")
            self.model.describe(slab, {"ThicknessMeasured": False})
            self.model.describe_common(slab, IsExternal=False)
            sizes = {"NetArea": part.area, "NetVolume": part.area * SLAB, "Width": SLAB}
            self.model.quantify(slab, Perimeter=part.exterior.length, **sizes)


def _along(ends: Floats) -> Pose2:
    run, rise = ends[1] - ends[0]
    return Pose2(*as_point(ends[0]), math.atan2(rise, run))


def _corner_of(area: Polygon) -> Pose2:
    return Pose2(*area.exterior.coords[0][:2])


def _without_specks(area: Polygon) -> Polygon:
    """A hole of under a square metre is a pillar or a duct, which stands on the slab."""
    return Polygon(area.exterior, [ring for ring in area.interiors if Polygon(ring).area > 1])
