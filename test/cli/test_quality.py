import json
import math

import numpy as np
import pytest
from PIL import Image
from support import clouds
from support.range_frames import covered, unorganised, wall

from comnsense_ros.cli.main import main
from comnsense_ros.core.model.frames import DepthImage, Transform
from comnsense_ros.quality.labels import labels_from_json, labels_from_rows
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.recordings.tables import rows_of

HOLED = covered(wall(), 0.3, 0.3, math.nan, x=0.5)


def run(tmp_path, *arguments):
    assert main(["quality", *map(str, arguments), "-o", str(tmp_path / "out")]) == 0
    patches = json.loads((tmp_path / "out" / "quality.json").read_bytes())["patches"]
    return np.array([p["position"] for p in patches]), np.array([p["label"] for p in patches])


def saved(path, frame, shift=0.0):
    np.savetxt(path, unorganised(frame).astype(float) + shift, fmt="%.4f")
    return path


def test_a_cloud_gives_all_three_files_in_its_own_coordinates(tmp_path):
    o3d = pytest.importorskip("open3d")
    sensor = np.array([500_000.0, 4_000_000, 20])
    cloud = saved(tmp_path / "scan.xyz", HOLED, sensor)
    positions, labels = run(tmp_path, cloud, "--viewpoint", *sensor)
    assert (positions - sensor)[labels == "missing"].mean(axis=0) == pytest.approx(
        (0.5, 0, 2), abs=0.15
    )
    coloured = o3d.io.read_point_cloud(str(tmp_path / "out" / "quality.ply"))
    points, red = np.asarray(coloured.points) - sensor, np.asarray(coloured.colors)[:, 0] > 0.5
    assert len(points) == len(unorganised(HOLED))
    assert points[red].mean(axis=0) == pytest.approx((0.5, 0, 2), abs=0.15)
    with Image.open(tmp_path / "out" / "quality.png") as picture:
        assert picture.width > 500


def test_a_depth_png_is_read_as_millimetres(tmp_path):
    Image.fromarray((wall(6.5)[..., 2] * 1000).astype(np.uint16)).save(tmp_path / "depth.png")
    positions, labels = run(tmp_path, tmp_path / "depth.png")
    assert positions[:, 2] == pytest.approx(6.5, abs=0.1)
    assert set(labels) == {"sparse"}


@pytest.mark.parametrize("posed", [True, False])
def test_a_bag_is_assessed_in_the_world_or_else_in_the_sensors_frame(tmp_path, posed):
    frame, events = wall(), []
    for step in range(20):
        stamp = 100 + step / 5
        pose = Transform(stamp, "map", "camera", (3, step / 10, 1.4), (-0.5, 0.5, -0.5, 0.5))
        image = DepthImage(
            stamp, "camera", frame[..., 2].copy(), 1, frame[..., :2] / frame[..., 2:]
        )
        events += [pose, image] if posed else [image]
    write_bag(tmp_path / "bag", events)
    positions, labels = run(tmp_path, tmp_path / "bag", "--frames", 2)
    assert positions[:, 0 if posed else 2] == pytest.approx(5 if posed else 2, abs=0.02)
    assert set(labels) == {"good"}


def test_a_few_labels_teach_a_stricter_sense_of_sparse(tmp_path):
    near, middling = (saved(tmp_path / f"{d}.xyz", wall(d)) for d in (1.5, 3.0))
    assert set(run(tmp_path, middling)[1]) == {"good"}
    for name, depth in ("good", 1.5), ("sparse", 3.0):
        rows = [f"{x * depth},{x * depth / 2},{depth},{name}" for x in np.linspace(-0.55, 0.55, 6)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["x,y,z,label", *rows]))
    labels = "--train", tmp_path / "sparse.csv", "--train", tmp_path / "good.csv"
    assert np.mean(run(tmp_path, middling, near, *labels)[1] == "sparse") > 0.9
    assert (
        np.mean(run(tmp_path, near, "--model", tmp_path / "out" / "model.npz")[1] == "good") > 0.9
    )


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3,good\n4,5,6,sparse",
        '\ufeffMy labels\r\n"x";"y";"z";"label"\r\n\r\n1,5;-2;3;Good\r\n4;5;6; SPARSE \r\n',
        "label,z,y,x,note\ngood,3,-2,1.5,door\nsparse,6,5,4,\n",
        "1.5\t-2\t3\tgood\n4 5 6 sparse\n",
    ],
)
def test_tables_of_labels_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    positions, verdicts = labels_from_rows(rows_of(tmp_path / "labels.csv"))
    assert (positions.tolist(), verdicts.tolist()) == ([[1.5, -2, 3], [4, 5, 6]], [1, 3])


def test_an_edited_result_serves_as_labels(tmp_path):
    patches = [{"position": [1, 2, 3], "label": "missing"}, {"position": [0, 0, 1], "label": ""}]
    (tmp_path / "labels.json").write_text(json.dumps({"patches": patches}), "utf-8-sig")
    positions, verdicts = labels_from_json(tmp_path / "labels.json")
    assert (positions.tolist(), verdicts.tolist()) == ([[1, 2, 3]], [2])


@pytest.mark.parametrize(
    ("name", "content", "line", "message"),
    [
        ("l.csv", "0,0,2,good\n0,0,2,god", "ok.xyz --train l.csv", "l.csv: line 2 has the label"),
        ("l.csv", "0,2,good", "ok.xyz --train l.csv", "line 1 is not three numbers"),
        ("l.csv", "0,0,9,good", "ok.xyz --train l.csv", "from the nearest point"),
        ("l.csv", "0,0,2,good\n" * 5, "ok.xyz --train l.csv", "give two classes or three"),
        ("l.json", '{"patches": [', "ok.xyz --train l.json", "l.json: line 1 is not valid JSON"),
        ("l.json", "[1]", "ok.xyz --train l.json", 'l.json: is not {"patches"'),
        ("l.json", "", "ok.xyz --train out/quality.json", "would replace"),
        ("few.xyz", "0 0 1\n0 1 1\n", "few.xyz", "few.xyz: has next to no valid points"),
        ("mm.xyz", "0 0 2000\n0 10 2000\n", "mm.xyz", "convert them to metres"),
        ("a.png", "text", "a.png", "a.png: an image is not a PNG"),
        ("a.doc", "text", "a.doc", "a.doc: is not a ROS bag"),
        ("a.doc", "", "gone.ply", "gone.ply: No such file"),
        ("a.doc", "", "ok.xyz ok.xyz", "one input is assessed at a time"),
        ("a.doc", "", "ok.xyz --frames 0", "--frames must be"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(
    tmp_path, monkeypatch, capsys, name, content, line, message
):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "ok.xyz", wall(width=32, height=24))
    (tmp_path / name).write_text(content)
    assert main(["quality", *line.split(), "-o", "out"]) == 1
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said
    assert not (tmp_path / "out").exists()


def test_a_registered_cloud_gets_a_plan_view_of_its_walls(tmp_path, capsys):
    rooms = np.concatenate([np.add(clouds.ROOM, (5.2 * n, 0, -1.3)) for n in range(3)])
    path = clouds.write(tmp_path / "map.ply", rooms)
    assert main(["quality", str(path), "-o", str(tmp_path / "out")]) == 0
    assert "0% thin, 0% missing" in capsys.readouterr().err
    walls = json.loads((tmp_path / "out/quality.json").read_text())["walls"]
    assert sum(math.dist(*wall["ends"]) for wall in walls) == pytest.approx(54, abs=2)
    assert (tmp_path / "out/quality.png").stat().st_size > 5000
