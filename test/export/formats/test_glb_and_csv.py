import csv

import numpy as np
import pytest
import trimesh
from support.small_office import renamed, small_office

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.export.formats import export_plan


def test_open3d_reads_the_model_with_y_up(tmp_path):
    open3d = pytest.importorskip("open3d")
    (path,) = export_plan(small_office(), "glb", tmp_path)
    mesh = open3d.io.read_triangle_mesh(str(path))
    assert mesh.get_min_bound() == pytest.approx([-0.12, -1.45, -7.32], abs=1e-4)
    assert mesh.get_max_bound() == pytest.approx([12.52, 1.8 + 2.6, 0.12], abs=1e-4)


def test_storeys_and_guesses_are_apart_in_the_model(tmp_path):
    (path,) = export_plan(small_office(Pose2(4e5, 5e6, 0.7)), "glb", tmp_path)
    scene = trimesh.load(path)
    assert set(scene.graph.transforms.children["level_1"]) == {
        "level_1 room_4",
        "level_1 walls_one_face",
    }
    see_through = {
        name for name, mesh in scene.geometry.items() if mesh.visual.material.alphaMode == "BLEND"
    }
    assert see_through == {"level_0 room_3 (inferred)", "level_0 walls (inferred)"}
    assert all(mesh.is_volume for mesh in scene.geometry.values())
    assert scene.geometry["level_0 room_2"].volume == pytest.approx(19.84 * 0.05, rel=1e-3)
    assert np.abs(scene.bounds.mean(axis=0) - (4e5, 0, -5e6)).max() < 10


def schedule(plan, folder, delimiter=","):
    (path,) = export_plan(plan, "csv", folder)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_the_schedule(tmp_path):
    header, *rows = schedule(small_office(device="Zoë"), tmp_path)
    rows = [{key: cell for key, cell in zip(header, row, strict=True) if cell} for row in rows]
    assert rows[0] == {
        **{"level": "0", "id": "room_1", "name": "Room 1", "kind": "room", "status": "measured"},
        **{"area_m2": "20.0", "perimeter_m": "18.0", "width_m": "4.0", "length_m": "5.0"},
        **{"outline_seen": "0.9", "doors": "1", "leads_to": "hallway_1"},
        "measured_by": "Zoë (1 scan)",
    }
    assert rows[2] == {
        **{"level": "0", "id": "room_3", "name": "Room 3", "kind": "room", "status": "inferred"},
        **{"inferred_area_m2": "20.0", "probability": "0.72"},
        **{"doors": "1", "leads_to": "hallway_1"},
    }
    assert (rows[4]["level"], rows[4]["area_m2"], rows[4].get("width_m")) == ("1", "40.8", None)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a;=1", 'a",=1\r\n=2'])
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_no_name_becomes_a_formula(tmp_path, name, delimiter):
    rows = schedule(renamed(small_office(device=name), name), tmp_path, delimiter)
    assert len(rows) == 6
    assert delimiter == ";" or rows[1][1].lstrip().startswith(("'", "a"))
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
