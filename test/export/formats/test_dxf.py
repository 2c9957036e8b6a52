import ezdxf
import numpy as np
import pytest
from ezdxf import bbox, recover
from ezdxf.addons.drawing import Frontend, RenderContext, recorder
from shapely import Polygon
from support.closed_flat import closed_flat
from support.small_office import renamed, small_office

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.export.bodies import bodies_of
from comnsense_ros.export.door_symbols import door_symbols
from comnsense_ros.export.formats import export_plan

POSE = Pose2(10, -20, 0.5)


def read(path):
    document, auditor = recover.readfile(path)
    assert not (auditor.errors or auditor.fixes)
    return document


@pytest.fixture(scope="module")
def storeys(tmp_path_factory):
    return [read(p) for p in export_plan(small_office(POSE), "dxf", tmp_path_factory.mktemp("dxf"))]


def outlines(document, layer):
    lines = document.modelspace().query(f'LWPOLYLINE[layer=="{layer}"]')
    return [Polygon(line.get_points("xy")) for line in lines if line.closed]


def texts(document, layer):
    return [text.plain_text() for text in document.modelspace().query(f'TEXT[layer=="{layer}"]')]


def test_rooms_are_in_metres_in_the_plans_frame(storeys):
    ground, upstairs = storeys
    assert ground.units == ezdxf.units.M
    rooms = outlines(ground, "ROOMS")
    assert [room.area for room in rooms] == pytest.approx([20, 20, 0.16])
    assert rooms[0].centroid.coords[0] == pytest.approx(POSE.apply((2, 4.7)))
    assert [room.area for room in outlines(upstairs, "ROOMS")] == pytest.approx([40.8])


def test_inferred_things_have_their_own_dashed_layers(storeys):
    ground = storeys[0]
    assert len(outlines(ground, "ROOMS_INFERRED")) == len(outlines(ground, "WALLS_INFERRED")) == 1
    assert ground.layers.get("ROOMS_INFERRED").dxf.linetype == "DASHED"
    assert texts(ground, "LABELS_INFERRED") == [
        "Room 3",
        "inferred, 72%",
        "~4.0 \u00d7 ~5.0",
        "~20 m²",
    ]
    assert texts(ground, "LABELS")[:3] == ["Room 1", "4.00 \u00d7 5.00", "20.0 m²"]


def test_dimensions_are_real_ones(storeys):
    dimensions = storeys[0].modelspace().query("DIMENSION")
    shown = {d.get_geometry_block().query("MTEXT")[0].plain_text() for d in dimensions}
    assert shown == {"12.40", "7.20", "5.00", "4.00", "2.00", "~4.0"}
    for dimension in dimensions:
        x, y = POSE.inverse().apply(tuple(dimension.dxf.defpoint)[:2])
        assert not (-0.3 < x < 12.7 and -0.3 < y < 7.5)


def test_it_renders(storeys):
    backend = recorder.Recorder()
    Frontend(RenderContext(storeys[0]), backend).draw_layout(storeys[0].modelspace())
    drawn = {properties.layer for _, properties in backend.player().recordings()}
    assert drawn >= {"WALLS", "DOORS", "ROOMS", "HALLWAYS", "LABELS", "ROOMS_INFERRED"}
    assert np.all(np.less(tuple(backend.player().bbox().size), 25))


def test_names_stay_text(tmp_path):
    path, _ = export_plan(renamed(small_office(), "ü%%d^J\n0\\U+0041"), "dxf", tmp_path)
    assert texts(read(path), "LABELS")[0] == "Ü% %d^J 0\\ U+0041"


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return read(export_plan(closed_flat(POSE), "dxf", tmp_path_factory.mktemp("flat"), scale=50)[0])


def test_doors_and_windows_are_blocks_that_lie_where_the_drawing_has_them(flat):
    (level,) = closed_flat(POSE).levels
    *doors, window = flat.modelspace().query("INSERT")
    assert [one.dxf.name for one in (*doors, window)] == ["DOOR"] * 3 + ["WINDOW"]
    assert [one.get_attrib_text("ID") for one in doors] == ["D1", "D2", "D3"]
    for block, (line,) in zip(doors, door_symbols(level, bodies_of(level).doors), strict=True):
        (leaf,) = block.virtual_entities()
        assert np.array(list(leaf.vertices_in_wcs()))[:, :2] == pytest.approx(line, abs=1e-4)
    (frame,) = window.virtual_entities()
    corners = POSE.inverse().apply(np.array(list(frame.vertices_in_wcs()))[:, :2])
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([1, 7, 2.5, 7.12])


def test_everything_has_the_id_of_its_feature(flat):
    (level,) = closed_flat().levels
    features = (*level.spaces, *level.walls, *level.doors, *level.openings, *level.windows)
    tagged = {entity.get_xdata("COMNSENSE")[0].value for entity in flat.modelspace()}
    assert tagged == {"level_0", *(one.id for one in features)}


def test_the_extents_hold_the_drawing(flat):
    drawn = bbox.extents(flat.modelspace())
    assert flat.header["$EXTMIN"] == pytest.approx(tuple(drawn.extmin), abs=0.1)
    assert flat.header["$EXTMAX"] == pytest.approx(tuple(drawn.extmax), abs=0.1)


def test_the_paper_layout_shows_the_plan_upright_and_to_scale(flat):
    paper = flat.layouts.get("Plan")
    assert (paper.dxf.paper_width, paper.dxf.paper_height) == (420, 297)
    assert "1:50 at full size" in [text.plain_text() for text in paper.query("TEXT")]
    viewport = paper.viewports()[-1]
    corners = viewport.get_transformation_matrix().transform_vertices(POSE.apply([(0, 0), (9, 7)]))
    low, high = np.array(list(corners))[:, :2]
    assert high - low == pytest.approx([180, 140], abs=1e-3)
    assert (high + low) / 2 == pytest.approx(tuple(viewport.dxf.center)[:2], abs=1)
