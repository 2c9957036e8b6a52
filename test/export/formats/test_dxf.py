import ezdxf
import numpy as np
import pytest
from ezdxf import recover
from ezdxf.addons.drawing import Frontend, RenderContext, recorder
from shapely import Polygon
from support.small_office import renamed, small_office

from comnsense_ros.core.geometry import Pose2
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
    assert texts(ground, "LABELS_INFERRED") == ["Room 3", "inferred, 72%", "about 20 m²"]
    assert texts(ground, "LABELS")[:3] == ["Room 1", "20.0 m²", "4.00 \u00d7 5.00"]


def test_dimensions_are_real_ones(storeys):
    dimensions = storeys[0].modelspace().query("DIMENSION")
    shown = {d.get_geometry_block().query("MTEXT")[0].plain_text() for d in dimensions}
    assert shown == {"12.40", "7.20", "5.00", "4.00", "2.00"}
    for dimension in dimensions:
        x, y = POSE.inverse().apply(tuple(dimension.dxf.defpoint)[:2])
        assert not (-0.5 < x < 12.9 and -0.5 < y < 7.7)


def test_it_renders(storeys):
    backend = recorder.Recorder()
    Frontend(RenderContext(storeys[0]), backend).draw_layout(storeys[0].modelspace())
    drawn = {properties.layer for _, properties in backend.player().recordings()}
    assert drawn >= {"WALLS", "DOORS", "ROOMS", "HALLWAYS", "LABELS", "ROOMS_INFERRED"}
    assert np.all(np.less(tuple(backend.player().bbox().size), 25))


def test_names_stay_text(tmp_path):
    path, _ = export_plan(renamed(small_office(), "ü%%d^J\n0\\U+0041"), "dxf", tmp_path)
    assert texts(read(path), "LABELS")[0] == "Ü% %d^J 0\\ U+0041"
