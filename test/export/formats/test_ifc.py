from dataclasses import replace

import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.validate
import numpy as np
import pytest
import shapely
import trimesh
from ifcopenshell.api.geometry import regenerate_wall_representation
from ifcopenshell.util.element import get_aggregate, get_container, get_material, get_pset, get_type
from ifcopenshell.util.geolocation import auto_xyz2enh
from pyproj import Transformer
from support.closed_flat import closed_flat, door_of, with_door
from support.small_office import renamed, small_office

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.plan import Swing
from comnsense_ros.export.formats import export_plan

POSE = Pose2(10, -20, 0.5)
NAME = "Büro ');#9=X('\\X2\\"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    (path,) = export_plan(renamed(small_office(POSE), NAME), "ifc", tmp_path_factory.mktemp("ifc"))
    return path


@pytest.fixture(scope="module")
def model(path):
    return ifcopenshell.open(path)


def named(model, kind):
    return {element.Name: element for element in model.by_type(kind)}


def solid(element):
    """In the office's own axes."""
    options = ifcopenshell.geom.settings()
    options.set("use-world-coords", True)
    shape = ifcopenshell.geom.create_shape(options, element)
    vertices = np.reshape(shape.geometry.verts, (-1, 3))
    vertices[:, :2] = POSE.inverse().apply(vertices[:, :2])
    return trimesh.Trimesh(vertices, np.reshape(shape.geometry.faces, (-1, 3)))


def test_it_is_valid_ifc4(path, model):
    log = ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(str(path), log, express_rules=True)
    assert log.statements == []
    assert model.schema == "IFC4"


def test_storeys_hold_their_own_spaces_and_walls(model):
    assert [storey.Elevation for storey in model.by_type("IfcBuildingStorey")] == [-1.4, 1.8]
    room = named(model, "IfcSpace")["Room 4"]
    assert get_aggregate(room).Name == "Level 1"
    assert solid(room).bounds.ravel() == pytest.approx([0, 0, 1.8, 8, 7.2, 4.4], abs=1e-4)
    assert get_container(named(model, "IfcWall")["Wall 20"]).Name == "Level 1"


def test_spaces_have_their_names_and_volumes(model):
    spaces = named(model, "IfcSpace")
    assert get_pset(spaces[NAME], "Qto_SpaceBaseQuantities", "NetFloorArea") == 20
    assert solid(spaces["Room 2"]).volume == pytest.approx(19.84 * 2.5, abs=1e-3)


def test_each_door_fills_an_opening_in_a_wall(model):
    assert len(model.by_type("IfcDoor")) == 3
    door = named(model, "IfcDoor")["Door 1"]
    assert door.OverallWidth == pytest.approx(0.9)
    wall = door.FillsVoids[0].RelatingOpeningElement.VoidsElements[0].RelatingBuildingElement
    length, thickness, height = solid(wall).extents
    assert (thickness, height) == pytest.approx((0.2, 2.5), abs=1e-4)
    assert solid(wall).volume == pytest.approx(0.2 * (length * 2.5 - 0.9 * 2.05), abs=1e-3)


def test_guesses_say_so(model):
    room, wall = named(model, "IfcSpace")["Room 3 (inferred)"], named(model, "IfcWall")
    assert get_pset(room, "Comnsense_Survey", "Status") == "inferred"
    assert get_pset(room, "Qto_SpaceBaseQuantities") is None
    assert get_pset(wall["Wall 12 (inferred)"], "Comnsense_Survey", "Status") == "inferred"
    assert get_pset(wall["Wall 1"], "Comnsense_Survey", "ThicknessMeasured") is False
    assert get_pset(wall["Wall 5"], "Comnsense_Survey", "ThicknessMeasured") is True


PLACE = Georeference.through((3, 4), (-33.9, -70.6), (43, 4), (-33.9002, -70.59964))


@pytest.fixture(scope="module")
def flat_path(tmp_path_factory):
    plan = replace(closed_flat(POSE, lean=0.8), location=PLACE)
    return export_plan(plan, "ifc", tmp_path_factory.mktemp("flat"))[0]


@pytest.fixture
def flat(flat_path):
    return ifcopenshell.open(flat_path)


def footprint(element):
    triangles = shapely.polygons(solid(element).triangles[..., :2])
    return shapely.union_all(triangles[shapely.area(triangles) > 1e-9])


def test_a_closed_and_located_building_passes_the_rules(flat_path):
    log = ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(str(flat_path), log, express_rules=True)
    assert log.statements == []


def test_a_bim_tool_rebuilds_each_wall_as_it_was_from_its_axis_layers_and_connections(flat):
    walls = flat.by_type("IfcWall")
    before = [footprint(wall) for wall in walls]
    assert shapely.area(before).sum() - shapely.union_all(before).area < 1e-3
    for wall in walls:
        assert get_material(wall).ForLayerSet == get_material(get_type(wall))
        assert len(wall.ConnectedTo) + len(wall.ConnectedFrom) >= 2
        assert regenerate_wall_representation(flat, wall)
    for wall, was in zip(walls, before, strict=True):
        assert (footprint(wall) ^ was).area < 1e-3, wall.Name
    assert {one.Name for one in flat.by_type("IfcWallType")} == {
        f"Wall {mm} mm" for mm in (100, 120, 200)
    }


def test_the_slab_lies_under_the_whole_storey(flat):
    (slab,) = flat.by_type("IfcSlab")
    assert solid(slab).bounds.ravel() == pytest.approx(
        [-0.12, -0.12, -0.2, 9.12, 7.12, 0], abs=1e-3
    )
    assert get_pset(slab, "Qto_SlabBaseQuantities", "NetArea") == pytest.approx(
        9.24 * 7.24, abs=0.01
    )


def test_boundaries_go_all_round_each_space(flat):
    for space, entity in zip(
        closed_flat(lean=0.8).levels[0].spaces, flat.by_type("IfcSpace"), strict=True
    ):
        curves = (
            one.ConnectionGeometry.SurfaceOnRelatingElement.SweptCurve.Curve
            for one in entity.BoundedBy
        )
        lines = [
            shapely.LineString([at.Coordinates for at in one.Points]).buffer(1e-3) for one in curves
        ]
        covered = shapely.union_all(lines).area / 2e-3
        assert covered == pytest.approx(space.outline.length, abs=0.02)
    kinds = {
        (
            one.RelatedBuildingElement.is_a(),
            one.PhysicalOrVirtualBoundary,
            one.InternalOrExternalBoundary,
        )
        for one in named(flat, "IfcSpace")["Room 3"].BoundedBy
    }
    assert kinds == {
        *(("IfcWall", "PHYSICAL", "EXTERNAL"), ("IfcWall", "PHYSICAL", "INTERNAL")),
        ("IfcVirtualElement", "VIRTUAL", "INTERNAL"),
    }


def test_common_properties_and_quantities(flat):
    for wall in flat.by_type("IfcWall"):
        sizes = get_pset(wall, "Qto_WallBaseQuantities")
        assert sizes["NetVolume"] == pytest.approx(solid(wall).volume, abs=2e-3)
        assert get_pset(wall, "Pset_WallCommon", "IsExternal") == (sizes["Width"] == 0.12)
    doors = flat.by_type("IfcDoor")
    assert sorted(get_pset(one, "Pset_DoorCommon", "IsExternal") for one in doors) == [
        False,
        False,
        True,
    ]
    assert get_pset(flat.by_type("IfcWindow")[0], "Qto_WindowBaseQuantities", "Area") == 1.8


@pytest.mark.parametrize(
    ("swing", "operation", "opens"),
    [
        (("start", "left"), "LEFT", 1),
        (("end", "left"), "RIGHT", 1),
        (("start", "right"), "RIGHT", -1),
    ],
)
def test_a_door_opens_towards_its_y_axis(tmp_path, swing, operation, opens):
    door = door_of(closed_flat(), "room_1", "hallway_1")
    (path,) = export_plan(with_door(closed_flat(), door, swing=Swing(*swing)), "ifc", tmp_path)
    model = ifcopenshell.open(path)
    found = named(model, "IfcDoor")[f"Door {door.id[5:]}"]
    assert get_type(found).OperationType == f"SINGLE_SWING_{operation}"
    x_axis = found.ObjectPlacement.RelativePlacement.RefDirection.DirectionRatios[:2]
    assert x_axis == pytest.approx(opens * door.direction)


def test_the_map_conversion_puts_both_points_where_they_were_given(flat):
    (grid,) = flat.by_type("IfcProjectedCRS")
    assert grid.Name == "EPSG:32719"
    to_degrees = Transformer.from_crs(grid.Name, "EPSG:4326")
    for at, wanted, near in (
        ((3, 4), (-33.9, -70.6), 1e-8),
        ((43, 4), (-33.9002, -70.59964), 1e-6),
    ):
        assert to_degrees.transform(*auto_xyz2enh(flat, *at, 0)[:2]) == pytest.approx(
            wanted, abs=near
        )
    assert flat.by_type("IfcSite")[0].RefLatitude == (-33, -54, 0, 0)
