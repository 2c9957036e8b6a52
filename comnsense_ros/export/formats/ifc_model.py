"""The parts of IFC4 that a floor plan needs, on top of IfcOpenShell."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import ifcopenshell
import ifcopenshell.guid
import numpy as np
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.export.bodies import rings_of
from comnsense_ros.export.text import printable

Entity = Any
Prism = tuple[Polygon, float, float]
"""An area, the height of its bottom, and its own height."""
Value = str | bool | float | tuple[str, float]
"""A pair names its IFC type."""
VALUE_TYPES = {str: "IfcLabel", bool: "IfcBoolean", float: "IfcReal"}
UNITS = {"LENGTHUNIT": "METRE", "AREAUNIT": "SQUARE_METRE", "VOLUMEUNIT": "CUBIC_METRE"}
UNITS |= {"PLANEANGLEUNIT": "RADIAN"}
_NAMESPACE = uuid.UUID("6f1d4c1e-8a52-4b7e-9d0b-3c5e2f7a9b41")


class IfcModel:
    """An entity's GUID follows from the survey and from what the entity stands for."""

    def __init__(self, survey: str, project: str) -> None:
        self._namespace = uuid.uuid5(_NAMESPACE, ascii(survey))
        self.file = file = ifcopenshell.file(schema="IFC4")
        file.header.file_description.description = ("ViewDefinition [DesignTransferView]",)
        file.header.file_name.originating_system = "comnsense"
        self.up = file.createIfcDirection((0.0, 0.0, 1.0))
        self.identity = self._axes(Pose2(), 0.0)
        self._point = cache(file.createIfcCartesianPoint)
        flat = file.createIfcAxis2Placement2D(file.createIfcCartesianPoint((0.0, 0.0)))
        context = file.createIfcGeometricRepresentationContext
        self.world, plan = (
            context(None, "Model", 3, 1e-5, self.identity),
            context(None, "Plan", 2, 1e-5, flat),
        )
        part = file.createIfcGeometricRepresentationSubContext
        self._body = part("Body", "Model", ParentContext=self.world, TargetView="MODEL_VIEW")
        self._axis = part("Axis", "Plan", ParentContext=plan, TargetView="GRAPH_VIEW")
        units = [file.createIfcSIUnit(UnitType=kind, Name=name) for kind, name in UNITS.items()]
        self.metre = units[0]
        self.project = self.add(
            "IfcProject",
            "",
            Name=label(project),
            RepresentationContexts=[self.world, plan],
            UnitsInContext=file.createIfcUnitAssignment(units),
        )
        shading = file.createIfcSurfaceStyleShading(
            file.createIfcColourRgb(None, 1.0, 0.6, 0.2), 0.6
        )
        self._inferred_style = file.createIfcSurfaceStyle("Inferred", "BOTH", [shading])
        self._material = file.createIfcMaterial("Not surveyed")
        self._types: dict[str, tuple[Entity, Entity]] = {}
        self._typed: dict[str, list[Entity]] = defaultdict(list)

    def add(self, kind: str, key: str, **attributes: Any) -> Entity:
        """`key` tells it from the others of its kind, and is the same in every export."""
        guid = ifcopenshell.guid.compress(uuid.uuid5(self._namespace, f"{kind} {key!a}").hex)
        return self.file.create_entity(kind, GlobalId=guid, **attributes)

    def text(self) -> str:
        for name, (kind, _) in self._types.items():
            self.add(
                "IfcRelDefinesByType", name, RelatedObjects=self._typed[name], RelatingType=kind
            )
        return str(self.file.to_string())

    def place(self, parent: Entity | None, pose: Pose2 | None = None, z: float = 0.0) -> Entity:
        return self.file.createIfcLocalPlacement(
            parent.ObjectPlacement if parent else None, self._axes(pose or Pose2(), z)
        )

    def aggregate(self, whole: Entity, parts: Sequence[Entity]) -> None:
        if parts:
            self.add("IfcRelAggregates", whole.GlobalId, RelatingObject=whole, RelatedObjects=parts)

    def shape(
        self, prisms: Iterable[Prism], pose: Pose2, inferred: bool, axis: float = 0
    ) -> Entity:
        """The prisms as seen from `pose`. With `axis`, also a line of that length along x."""
        file, solids = self.file, []
        for area, bottom, height in prisms:
            outer, *inner = (self._ring(pose.inverse().apply(ring)) for ring in rings_of(area))
            if inner:
                profile = file.createIfcArbitraryProfileDefWithVoids("AREA", None, outer, inner)
            else:
                profile = file.createIfcArbitraryClosedProfileDef("AREA", None, outer)
            base = self._axes(Pose2(), bottom) if bottom else self.identity
            solids.append(file.createIfcExtrudedAreaSolid(profile, base, self.up, float(height)))
            if inferred:
                file.createIfcStyledItem(solids[-1], [self._inferred_style])
        shapes = [file.createIfcShapeRepresentation(self._body, "Body", "SweptSolid", solids)]
        if axis:
            line = self._line(np.array([(0, 0), (axis, 0)]))
            shapes.append(file.createIfcShapeRepresentation(self._axis, "Axis", "Curve2D", [line]))
        return file.createIfcProductDefinitionShape(Representations=shapes)

    def upright_surface(self, line: Floats, bottom: float, height: float) -> Entity:
        profile = self.file.createIfcArbitraryOpenProfileDef("CURVE", None, self._line(line))
        base = self._axes(Pose2(), bottom) if bottom else self.identity
        surface = self.file.createIfcSurfaceOfLinearExtrusion(profile, base, self.up, float(height))
        return self.file.createIfcConnectionSurfaceGeometry(surface)

    def set_type(self, element: Entity, name: str, thickness: float = 0, **attributes: str) -> None:
        """With a thickness, the type has one layer. A wall's lies about its axis."""
        file = self.file
        if name not in self._types:
            kind, usage = self.add(f"{element.is_a()}Type", name, Name=name, **attributes), None
            if thickness:
                layer = file.createIfcMaterialLayer(self._material, thickness)
                layers = file.createIfcMaterialLayerSet([layer], name)
                self._associate(kind, layers)
                across, offset = (
                    ("AXIS2", -thickness / 2) if element.is_a("IfcWall") else ("AXIS3", 0.0)
                )
                usage = layers, across, "POSITIVE", offset
            self._types[name] = kind, usage
        self._typed[name].append(element)
        if usage := self._types[name][1]:
            self._associate(element, file.createIfcMaterialLayerSetUsage(*usage))

    def describe(
        self, element: Entity, values: Mapping[str, Value], name: str = "Comnsense_Survey"
    ) -> None:
        properties = [
            self.file.createIfcPropertySingleValue(key, None, self._value(value))
            for key, value in values.items()
        ]
        self._define(element, "IfcPropertySet", Name=name, HasProperties=properties)

    def describe_common(self, element: Entity, **values: Value) -> None:
        self.describe(element, values, f"Pset_{element.is_a()[3:]}Common")

    def quantify(self, element: Entity, **values: float) -> None:
        """A quantity is a length, unless its name ends in Area or Volume."""
        quantities = []
        for name, value in values.items():
            kind = next((end for end in ("Area", "Volume") if name.endswith(end)), "Length")
            quantity = f"IfcQuantity{kind}", name, None, None, round(max(float(value), 0.0), 3)
            quantities.append(self.file.create_entity(*quantity))
        name = f"Qto_{element.is_a()[3:]}BaseQuantities"
        self._define(element, "IfcElementQuantity", Name=name, Quantities=quantities)

    def _value(self, value: Value) -> Entity:
        if isinstance(value, tuple):
            return self.file.create_entity(*value)
        fitted = label(value) if isinstance(value, str) else value
        return self.file.create_entity(VALUE_TYPES[type(value)], fitted)

    def _associate(self, element: Entity, material: Entity) -> None:
        related = {"RelatedObjects": [element], "RelatingMaterial": material}
        self.add("IfcRelAssociatesMaterial", element.GlobalId, **related)

    def _define(self, element: Entity, kind: str, **attributes: Any) -> None:
        key = f"{element.GlobalId} {attributes['Name']}"
        self.add(
            "IfcRelDefinesByProperties",
            key,
            RelatedObjects=[element],
            RelatingPropertyDefinition=self.add(kind, key, **attributes),
        )

    def _axes(self, pose: Pose2, z: float) -> Entity:
        return self.file.createIfcAxis2Placement3D(
            self.file.createIfcCartesianPoint((float(pose.x), float(pose.y), float(z))),
            self.up,
            self.file.createIfcDirection((*pose.rotate((1, 0)).tolist(), 0.0)),
        )

    def _line(self, corners: Floats, closed: bool = False) -> Entity:
        points = [self._point(tuple(at)) for at in np.round(corners, 5).tolist()]
        return self.file.createIfcPolyline([*points, points[0]] if closed else points)

    def _ring(self, ring: Floats) -> Entity:
        corners = np.round(ring, 5)
        return self._line(corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)], True)


def label(text: str) -> str:
    """An IfcLabel holds 255 characters."""
    return printable(text)[:255]
