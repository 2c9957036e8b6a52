"""RFC 7946 GeoJSON: the plan's features in degrees, a file for each storey."""

from __future__ import annotations

import json
from dataclasses import asdict
from functools import partial

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import Geod
from shapely.geometry import mapping, shape
from shapely.geometry.polygon import orient

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.formats.options import Files, Georeference, Options
from comnsense_ros.export.plan_json import features_of

EARTH = Geod(ellps="WGS84")
DECIMALS = 9
"""A tenth of a millimetre."""


def geojson_files(plan: Plan, options: Options) -> Files:
    if plan.location is None:
        raise SettingsError(
            "geojson needs the plan's place on Earth; run `comnsense edit DIR locate`, or give "
            "--latitude and --longitude of its origin, and --heading, the bearing of its x axis"
        )
    to_degrees = partial(degrees_of, plan.location)
    files: Files = {}
    for level in plan.levels:
        features = list(features_of(level))
        for feature in features:
            geometry = shapely.transform(shape(feature["geometry"]), to_degrees)
            if isinstance(geometry, shapely.Polygon):
                geometry = orient(geometry)
            feature["geometry"] = mapping(geometry)
            properties = feature["properties"]
            if "stand" in properties:
                properties["stand"] = to_degrees([properties["stand"]])[0].tolist()
        collection = {
            "type": "FeatureCollection",
            "georeference": asdict(plan.location),
            "features": features,
        }
        text = json.dumps(collection, default=lambda number: number.item())
        files[f"level_{level.index}.geojson"] = text + "\n"
    return files


def degrees_of(place: Georeference, points: ArrayLike) -> NDArray[np.float64]:
    """Each point keeps its distance and bearing from the located one, on the ellipsoid."""
    x, y = np.subtract(points, place.at).T
    bearings = place.heading - np.degrees(np.arctan2(y, x))
    origin = np.full(len(x), place.longitude), np.full(len(x), place.latitude)
    longitudes, latitudes, _ = EARTH.fwd(*map(list, (*origin, bearings, np.hypot(x, y))))
    if np.ptp(longitudes) > 180:
        raise SettingsError(
            f"at latitude {place.latitude:g}, longitude {place.longitude:g} the plan lies across "
            "the 180th meridian or a pole, which this export cannot cut; check the two values"
        )
    return np.round(np.stack([longitudes, latitudes], axis=1), DECIMALS)
