"""What bounds each space of an IFC storey."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Space
from comnsense_ros.export.formats.ifc_model import Entity, IfcModel

_TOUCH = 0.02  # m


@dataclass(frozen=True)
class Bound:
    """An element that may bound spaces, with its area and its heights."""

    element: Entity
    area: shapely.Geometry
    bottom: float
    height: float
    is_external: bool = False


def add_boundaries(
    model: IfcModel, spaces: Sequence[tuple[Space, Entity, Pose2]], bounds: Sequence[Bound]
) -> None:
    """Each boundary is the upright surface along which an element meets a space."""
    rims = shapely.buffer([one.area for one in bounds], _TOUCH, join_style="mitre")
    tree = shapely.STRtree(rims)
    for space, entity, pose in spaces:
        edge = space.outline.boundary
        for index in sorted(tree.query(edge, "intersects")):
            bound = bounds[index]
            lines = shapely.get_parts(shapely.line_merge(edge & rims[index]))
            for number, line in enumerate(one for one in lines if one.length > 4 * _TOUCH):
                corners = pose.inverse().apply(shapely.get_coordinates(line))
                is_virtual = bound.element.is_a("IfcVirtualElement")
                model.add(
                    "IfcRelSpaceBoundary",
                    f"{entity.GlobalId} {bound.element.GlobalId} {number}",
                    Name="1stLevel",
                    RelatingSpace=entity,
                    RelatedBuildingElement=bound.element,
                    ConnectionGeometry=model.upright_surface(corners, bound.bottom, bound.height),
                    PhysicalOrVirtualBoundary="VIRTUAL" if is_virtual else "PHYSICAL",
                    InternalOrExternalBoundary="EXTERNAL" if bound.is_external else "INTERNAL",
                )
