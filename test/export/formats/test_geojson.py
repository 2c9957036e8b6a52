import json
from dataclasses import replace

import pyogrio
import pytest
import shapely
from pyproj import Geod
from support.small_office import small_office

from comnsense_ros.core.errors import SettingsError, StorageError
from comnsense_ros.export.formats import Georeference, export_plan
from comnsense_ros.export.plan_json import read_plan


def read_with_gdal(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    assert about["crs"] == "EPSG:4326"
    columns = dict(zip(about["fields"], columns, strict=True))
    shapes = dict(zip(columns["id"], shapely.from_wkb(shapes), strict=True))
    return shapes, dict(zip(columns["id"], columns["status"], strict=True))


@pytest.mark.parametrize(("heading", "east", "north"), [(90, 1, 0), (0, 0, 1), (270, -1, 0)])
def test_the_heading_is_the_x_axis_bearing(tmp_path, heading, east, north):
    path, _ = export_plan(small_office(), "geojson", tmp_path, Georeference(0, 30, heading))
    start, end = read_with_gdal(path)[0]["wall_1"].coords
    assert start == (30, 0)
    # The length of a degree at the equator, along it and across it.
    assert end == pytest.approx((30 + east * 12.4 / 111319.5, north * 12.4 / 110574.3), abs=1e-8)


@pytest.mark.parametrize("place", [(48.01, 7.83, 33), (-33.9, -70.6, 200), (78.2, 15.6, -10)])
def test_rooms_keep_their_area_status_and_storey(tmp_path, place):
    paths = export_plan(small_office(), "geojson", tmp_path, Georeference(*place))
    (shapes, status), (upstairs, _) = map(read_with_gdal, paths)
    room = shapes["room_2"]
    assert Geod(ellps="WGS84").geometry_area_perimeter(room)[0] == pytest.approx(19.84, abs=0.01)
    assert room.exterior.is_ccw and not room.interiors[0].is_ccw
    assert (status["room_2"], status["room_3"]) == ("measured", "inferred")
    assert "room_4" in upstairs and "room_4" not in shapes
    document = json.loads(paths[0].read_text())
    assert "crs" not in document
    assert shapes["hallway_1"].contains(
        shapely.Point(document["features"][-1]["properties"]["stand"])
    )


def test_degrees_are_never_read_back_as_metres(tmp_path):
    path, _ = export_plan(small_office(), "geojson", tmp_path, Georeference(48, 8, 0))
    with pytest.raises(StorageError, match="in degrees"):
        read_plan(path)


def test_the_antimeridian_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="180th meridian"):
        export_plan(small_office(), "geojson", tmp_path, Georeference(-16.8, 179.99995, 90))


def test_a_located_plan_needs_no_place(tmp_path):
    place = Georeference.through((12.4, 0), (48.0, 7.8), (0, 0), (48.0001115, 7.8))
    path, _ = export_plan(replace(small_office(), location=place), "geojson", tmp_path)
    start, end = read_with_gdal(path)[0]["wall_1"].coords
    assert (*start, *end) == pytest.approx((7.8, 48.0001115, 7.8, 48.0), abs=1e-7)
