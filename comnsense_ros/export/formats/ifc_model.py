"""The parts of IFC4 that a floor plan needs, on top of IfcOpenShell."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import ifcopenshell
import ifcopenshell.guid
import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.export.text import printable

Entity = Any
VALUE_TYPES = {str: "IfcLabel", bool: "IfcBoolean", float: "IfcReal"}
UNITS = {"LENGTHUNIT": "METRE", "AREAUNIT": "SQUARE_METRE", "PLANEANGLEUNIT": "RADIAN"}
_NAMESPACE = uuid.UUID("6f1d4c1e-8a52-4b7e-9d0b-3c5e2f7a9b41")


class IfcModel:
    """An entity's GUID follows from the survey and from what the entity stands for."""

    def __init__(self, survey: str, project: str) -> None:
        self._namespace = uuid.uuid5(_NAMESPACE, ascii(survey))
        self.file = ifcopenshell.file(schema="IFC4")
        self.file.header.file_description.description = ("ViewDefinition [DesignTransferView]",)
        self.file.header.file_name.originating_system = "comnsense"
        self.up = self.file.createIfcDirection((0.0, 0.0, 1.0))
        self.identity = self._axes(Pose2(), 0.0)
        world = self.file.createIfcGeometricRepresentationContext(
            None, "Model", 3, 1e-5, self.identity
        )
        self.context = self.file.createIfcGeometricRepresentationSubContext(
            "Body", "Model", ParentContext=world, TargetView="MODEL_VIEW"
        )
        units = [
            self.file.createIfcSIUnit(UnitType=kind, Name=name) for kind, name in UNITS.items()
        ]
        self.project = self.add(
            "IfcProject",
            "",
            Name=label(project),
            RepresentationContexts=[world],
            UnitsInContext=self.file.createIfcUnitAssignment(units),
        )
        orange = self.file.createIfcColourRgb(None, 1.0, 0.6, 0.2)
        shading = self.file.createIfcSurfaceStyleShading(orange, 0.6)
        self.inferred_style = self.file.createIfcSurfaceStyle("Inferred", "BOTH", [shading])

    def add(self, kind: str, key: str, **attributes: Any) -> Entity:
        """`key` tells it from the others of its kind, and is the same in every export."""
        guid = ifcopenshell.guid.compress(uuid.uuid5(self._namespace, f"{kind} {key!a}").hex)
        return self.file.create_entity(kind, GlobalId=guid, **attributes)

    def place(self, parent: Entity | None, pose: Pose2 | None = None, z: float = 0.0) -> Entity:
        return self.file.createIfcLocalPlacement(
            parent.ObjectPlacement if parent else None, self._axes(pose or Pose2(), z)
        )

    def aggregate(self, whole: Entity, parts: Sequence[Entity]) -> None:
        if parts:
            self.add("IfcRelAggregates", whole.GlobalId, RelatingObject=whole, RelatedObjects=parts)

    def prism(self, rings: Sequence[Floats], height: float, inferred: bool = False) -> Entity:
        """The first ring is the outline, and the others are holes."""
        outer, *inner = map(self._curve, rings)
        if inner:
            profile = self.file.createIfcArbitraryProfileDefWithVoids("AREA", None, outer, inner)
        else:
            profile = self.file.createIfcArbitraryClosedProfileDef("AREA", None, outer)
        solid = self.file.createIfcExtrudedAreaSolid(profile, self.identity, self.up, height)
        if inferred:
            self.file.createIfcStyledItem(solid, [self.inferred_style])
        body = self.file.createIfcShapeRepresentation(self.context, "Body", "SweptSolid", [solid])
        return self.file.createIfcProductDefinitionShape(Representations=[body])

    def describe(self, element: Entity, values: Mapping[str, str | bool | float]) -> None:
        properties = [
            self.file.createIfcPropertySingleValue(
                name, None, self.file.create_entity(VALUE_TYPES[type(value)], _fit(value))
            )
            for name, value in values.items()
        ]
        self._define(element, "IfcPropertySet", Name="Comnsense_Survey", HasProperties=properties)

    def set_floor_area(self, space: Entity, area: float) -> None:
        quantities = [self.file.createIfcQuantityArea("NetFloorArea", AreaValue=area)]
        self._define(
            space, "IfcElementQuantity", Name="Qto_SpaceBaseQuantities", Quantities=quantities
        )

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

    def _curve(self, ring: Floats) -> Entity:
        corners = np.round(ring, 5)
        corners = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)]
        points = [self.file.createIfcCartesianPoint(corner) for corner in corners.tolist()]
        return self.file.createIfcPolyline([*points, points[0]])


def label(text: str) -> str:
    """An IfcLabel holds 255 characters."""
    return printable(text)[:255]


def _fit(value: str | bool | float) -> str | bool | float:
    return label(value) if isinstance(value, str) else value
