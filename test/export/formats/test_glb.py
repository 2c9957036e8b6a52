import numpy as np
import pytest
import trimesh
from support.small_office import small_office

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
