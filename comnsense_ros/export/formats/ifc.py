"""An IFC4 model: the project, its site and its building."""

from __future__ import annotations

import math

import numpy as np
from pyproj import Transformer

from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.formats.geojson import degrees_of
from comnsense_ros.export.formats.ifc_model import Entity, IfcModel
from comnsense_ros.export.formats.ifc_storey import Storey
from comnsense_ros.export.formats.options import Files, Options

_BASE = 100.0  # m, along which the grid's direction and scale are taken


def ifc_files(plan: Plan, options: Options) -> Files:
    model = IfcModel(plan.survey_id or min(plan.contributors, default=""), plan.project or "Survey")
    site = model.add("IfcSite", "", Name="Site", ObjectPlacement=model.place(None))
    building = model.add("IfcBuilding", "", Name="Building", ObjectPlacement=model.place(site))
    model.aggregate(model.project, [site])
    model.aggregate(site, [building])
    model.aggregate(building, [Storey(model, building, one, plan).filled() for one in plan.levels])
    if plan.location:
        _locate(model, site, plan.location)
    return {"plan.ifc": model.text()}


def _locate(model: IfcModel, site: Entity, place: Georeference) -> None:
    """The map conversion leads to the UTM zone. Heights stay the plan's own."""
    zone = int((place.longitude + 180) // 6) % 60 + 1
    name = f"EPSG:{(32600 if place.latitude >= 0 else 32700) + zone}"
    to_grid = Transformer.from_crs("EPSG:4326", name, always_xy=True)
    base = degrees_of(place, np.add(place.at, [(0, 0), (_BASE, 0)]))
    start, end = (complex(*to_grid.transform(*point)) for point in base.tolist())
    x_axis = (end - start) / _BASE
    origin, scale = start - x_axis * complex(*place.at), abs(x_axis)
    grid = model.file.createIfcProjectedCRS(name, GeodeticDatum="WGS84", MapUnit=model.metre)
    model.file.createIfcMapConversion(
        *(model.world, grid, origin.real, origin.imag, 0.0),
        *(x_axis.real / scale, x_axis.imag / scale, scale),
    )
    north = math.cos(place.north), math.sin(place.north)
    model.world.TrueNorth = model.file.createIfcDirection(north)
    site.RefLatitude, site.RefLongitude = map(_compound, (place.latitude, place.longitude))


def _compound(degrees: float) -> list[int]:
    """Degrees, minutes, seconds and millionths of a second, all of one sign."""
    seconds, millionths = divmod(round(abs(degrees) * 3600e6), 10**6)
    parts = seconds // 3600, seconds // 60 % 60, seconds % 60, millionths
    return [-part if degrees < 0 else part for part in parts]
