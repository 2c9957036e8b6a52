from dataclasses import replace

import ezdxf
import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.validate
import numpy as np
import pytest
import shapely
import trimesh
from ifcopenshell.util.element import get_pset

from comnsense_ros.core.model.plan import Door, Fixture, Level, Plan, Space, Wall, Window
from comnsense_ros.export.formats import export_plan
from comnsense_ros.export.heights import low_walls
from comnsense_ros.export.occupancy import FREE, OCCUPIED, occupancy_of
from comnsense_ros.export.plan_json import plan_from_json, plan_to_json
from comnsense_ros.survey import map_recordings

COLUMN, STAIRS = shapely.box(2, 2, 2.5, 2.5), shapely.box(4, 1, 5, 4)
GROUND = Level(
    0,
    0.0,
    spaces=(Space("room_1", "room", shapely.box(0, 0, 6, 5) - COLUMN, ceiling_height=3.1),),
    walls=(Wall((0, 0), (6, 0), "wall_1"), Wall((6, 5), (2, 5), "wall_2")),
    doors=(Door((2, 5), (1, 5), "door_1", ("room_1",), head=2.3),),
    windows=(
        Window((1, 0), (2.5, 0), "window_1", sill=0.8, head=2.2),
        Window((4, 0), (5, 0), "window_2", sill=1.0),
    ),
    fixtures=(
        Fixture("column_1", "column", COLUMN),
        Fixture("stairs_1", "stairs", STAIRS, leads_to=1, way=((4.5, 4), (4.5, 1))),
    ),
)
UPPER = Level(
    1,
    3.5,
    spaces=(Space("room_2", "room", shapely.box(0, 0, 6, 5)),),
    fixtures=(replace(GROUND.fixtures[1], id="stairs_2", leads_to=0),),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heights")
    for name in ("ifc", "glb", "dxf", "svg"):
        export_plan(Plan("map", (GROUND, UPPER)), name, folder)
    return folder


def test_ifc_has_the_heights_and_says_which_were_measured(folder):
    log = ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(str(folder / "plan.ifc"), log, express_rules=True)
    assert log.statements == []
    model = ifcopenshell.open(folder / "plan.ifc")

    def heights(kind):
        return [
            (
                round(one.Representation.Representations[0].Items[0].Depth, 3),
                get_pset(one, "Comnsense_Survey", "HeightMeasured"),
            )
            for one in model.by_type(kind)
        ]

    assert heights("IfcSpace") == [(3.1, True), (2.6, False)]
    assert heights("IfcWindow") == [(1.4, True), (1.1, False)]
    assert heights("IfcDoor") == [(2.3, True)]
    assert heights("IfcColumn") == [(3.1, None)]
    opening = model.by_type("IfcWindow")[0].FillsVoids[0].RelatingOpeningElement
    assert opening.VoidsElements[0].RelatingBuildingElement.Name == "Wall 1"


def test_gltf_walls_have_holes_for_their_windows(folder):
    parts = trimesh.load(folder / "plan.glb").geometry
    faces = (6 + 4) * 3.15 - 1.5 * 1.4 - 1.0 * 1.1
    assert parts["level_0 walls_one_face"].volume == pytest.approx(0.12 * faces, rel=1e-3)
    assert parts["level_0 columns"].volume == pytest.approx(0.25 * 3.15, rel=1e-3)
    assert parts["level_0 windows"].bounds[:, 1] == pytest.approx([0.8, 2.2])


def test_drawings_show_ceilings_windows_columns_and_stairs(folder):
    text = "".join(path.read_text() for path in folder.glob("*.svg"))
    for words in ("ceiling 3.10", "up to 1", "down to 0", ">Window<", ">Column<"):
        assert words in text
    layers = [one.dxf.layer for one in ezdxf.readfile(folder / "level_0.dxf").modelspace()]
    assert [layers.count(name) for name in ("WINDOWS", "COLUMNS", "STAIRS")] == [2, 2, 20 + 3]


def test_no_robot_plans_through_a_column_or_across_stairs():
    grid = occupancy_of(GROUND)
    cells = [
        grid.cells[int((y - grid.origin[1]) / 0.05), int((x - grid.origin[0]) / 0.05)]
        for x, y in ((2.25, 2.25), (4.5, 2), (1, 1))
    ]
    assert cells == [OCCUPIED, OCCUPIED, FREE]


def corners(element):
    options = ifcopenshell.geom.settings()
    options.set("use-world-coords", True)
    shape = ifcopenshell.geom.create_shape(options, element)
    return np.reshape(shape.geometry.verts, (-1, 3))


def test_stairs_have_treads_that_rise_the_way_they_were_walked_through_a_well(folder):
    model = ifcopenshell.open(folder / "plan.ifc")
    (stairs,) = model.by_type("IfcStair")
    wanted = {"NumberOfRiser": 20, "RiserHeight": 0.175, "TreadLength": 0.15}
    assert get_pset(stairs, "Pset_StairCommon").items() >= wanted.items()
    _, y, z = corners(stairs).T
    assert np.unique(z.round(4)) == pytest.approx(np.linspace(0, 3.5, 21))
    assert (y[z < 0.01].max(), y[z > 3.49].max()) == pytest.approx((4, 1.15))
    assert get_pset(model.by_type("IfcSlab")[1], "Qto_SlabBaseQuantities", "NetArea") == 30 - 3
    assert plan_from_json(plan_to_json(Plan("map", (GROUND,)))).levels == (GROUND,)


@pytest.mark.parametrize(("ceiling", "top"), [(2.84, 1.1), (None, 2.6)])
def test_a_balustrade_keeps_its_height_if_the_sensor_looked_above_it(tmp_path, ceiling, top):
    gallery = Space("room_1", "room", shapely.box(0, 0, 6, 3), ceiling_height=ceiling)
    plan = Plan("map", (Level(0, 0, (gallery,), (Wall((0, 0), (6, 0), "wall_1", height=1.1),)),))
    model = ifcopenshell.open(export_plan(plan, "ifc", tmp_path)[0])
    assert corners(model.by_type("IfcWall")[0])[:, 2].max() == pytest.approx(top)
    mesh = trimesh.load(export_plan(plan, "glb", tmp_path)[0]).geometry["level_0 walls_one_face"]
    assert mesh.bounds[1, 1] == pytest.approx(top)


def test_the_gallery_of_a_real_loft_has_a_balustrade(shared_data):
    below, above = map_recordings([shared_data / "scans/loft_mesh.ply"], parallel=False).plan.levels
    low = low_walls(above)
    assert sum(wall.length for wall in above.walls if wall.id in low) > 4
    assert all(0.9 < height < 1.25 for height in low.values())
    assert not low_walls(below)
