import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.validate
import numpy as np
import pytest
import trimesh
from ifcopenshell.util.element import get_aggregate, get_container, get_pset
from support.small_office import renamed, small_office

from comnsense_ros.core.geometry import Pose2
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
