import numpy as np
import pytest
import shapely
import yaml
from PIL import Image

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.export.formats import export_plan
from comnsense_ros.recordings import open_recording
from comnsense_ros.survey import map_recordings

FREE, OCCUPIED, UNKNOWN = range(3)
ROOMS = shapely.box(1, 1, 5, 6), shapely.box(5.15, 1, 14, 6)


def two_rooms():
    """At 5 cm a pixel, from the bottom row up. A door joins them."""
    cells = np.full((160, 300), UNKNOWN)
    cells[18:122, 18:282] = OCCUPIED
    cells[20:120, 20:100] = cells[20:120, 103:280] = cells[40:58, 100:103] = FREE
    return cells


def saved(folder, shades=(254, 0, 205), file="map.pgm", **keys):
    pixels = np.array(shades, np.uint16 if np.max(shades) > 255 else np.uint8)[two_rooms()[::-1]]
    Image.fromarray(pixels).save(folder / file)
    usual = {"image": file, "resolution": 0.05, "origin": [0, 0, 0], "negate": 0}
    keys = usual | {"occupied_thresh": 0.65, "free_thresh": 0.25} | keys
    path = folder / "map.yaml"
    path.write_text("".join(f"{key}: {value}\n" for key, value in keys.items() if value != ""))
    return path


def content(path):
    return open_recording(path, RecordingSettings()).id


@pytest.mark.parametrize(
    "form",
    [
        {"file": "map.png", "mode": "trinary", "free_thresh": 0.196},
        {"shades": (1, 255, 50), "negate": 1},
        {"shades": (0, 255, 205), "negate": "true"},
        {"shades": (0, 100, 255), "mode": "raw"},
        {"shades": [(255, 255), (0, 255), (255, 0)], "file": "map.png", "mode": "scale"},
        {"shades": [(254,) * 3, (0,) * 3, (205,) * 3], "file": "map.png"},
        {"shades": (65535, 0, 205 * 257), "file": "map.png"},
        {"occupied_thresh": 1.0},
        {"shades": (255, 0, 205), "free_thresh": 0},
        {"shades": (204, 102, 150), "free_thresh": 0.2, "occupied_thresh": 0.59},
        {"image": "before_renaming.pgm"},
        {"image": "before_renaming.pgm", "file": "map.png"},
        {"image": "/home/robot/maps/map.pgm"},
        {"image": r"C:\maps\map.pgm"},
    ],
)
def test_every_way_to_save_a_map_gives_the_same_map(tmp_path, form):
    plain = content(saved(tmp_path))
    assert content(saved(tmp_path, **form)) == plain


def test_rooms_and_goals_lie_where_nav2_has_them_which_ignores_the_origins_yaw(tmp_path):
    notes = []
    plan = map_recordings(saved(tmp_path, origin=[-20, 7, 0.6]), tell=notes.append).plan
    (level,) = plan.levels
    assert "yaw of 0.6 is ignored" in notes[0]
    export_plan(plan, "goals", tmp_path)
    goals = yaml.safe_load((tmp_path / "goals.yaml").read_text())["goals"]
    places = [
        shapely.Point(goal["pose"]["position"]["x"], goal["pose"]["position"]["y"])
        for goal in goals
    ]
    assert len(level.spaces) == 2
    for room in ROOMS:
        true = shapely.transform(room, Pose2(-20, 7).apply)
        assert sum(map(true.contains, places)) == 1
        assert min(true.hausdorff_distance(space.outline) for space in level.spaces) < 0.05
    (door,) = level.doors
    assert (door.length, len(door.connects)) == (pytest.approx(0.9, abs=0.15), 2)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"image": "gone.pgm", "file": "other.png"}, "put 'gone.pgm' beside"),
        ({"image": "map.yaml"}, "no readable PGM or PNG"),
        ({"resolution": ""}, "resolution is missing"),
        ({"resolution": 5}, "resolution is 5 m"),
        ({"resolution": "0,05"}, "expected a number"),
        ({"origin": [0, 0]}, r"expected \[x, y, yaw\]"),
        ({"mode": "binary"}, "one of trinary"),
        ({"shades": (205, 0, 205)}, "no pixel is free"),
    ],
)
def test_a_faulty_map_gets_its_cause(tmp_path, keys, message):
    with pytest.raises(ComnsenseError, match=message):
        content(saved(tmp_path, **keys))
