import json
import math
from itertools import pairwise

import numpy as np
import pytest
from shapely import Point

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.free_floor import FreeFloor
from comnsense_ros.survey import map_recordings

FLOOR = -1.4


def part(start, end, low=0.0, high=2.5, depth=0.0, story=0, **more):
    """From places in the plan, where y is RoomPlan's -z. Its matrices are written by columns."""
    (x, y), (to_x, to_y), width = start, end, math.dist(start, end)
    cos, sin = (to_x - x) / width, (to_y - y) / width
    middle = [(x + to_x) / 2, FLOOR + 3 * story + (low + high) / 2, -(y + to_y) / 2, 1]
    transform = [cos, 0, -sin, 0, 0, 1, 0, 0, sin, 0, cos, 0, *middle]
    return {
        "transform": transform,
        "dimensions": [width, high - low, depth],
        "story": story,
        **more,
    }


def flat(story=0):
    """Two rooms in an L, with a door between them and a bed."""
    corners = [(0, 0), (7, 0), (7, 3), (4, 3), (4, 5), (0, 5), (0, 0)]
    lines = [*pairwise(corners), ((4, 0), (4, 3))]
    return {
        "walls": [part(*line, story=story) for line in lines],
        "doors": [
            part((4, 1), (4, 1.9), 0, 2.05, story=story, category={"door": {"isOpen": True}})
        ],
        "windows": [part((1, 5), (2.5, 5), 0.9, 2.1, story=story)],
        "objects": [part((0.2, 3), (2.2, 3), 0, 0.5, 1.6, story=story)],
    }


def mapped(tmp_path, document, **options):
    (tmp_path / "flat.json").write_text(json.dumps(document))
    return map_recordings(tmp_path / "flat.json", **options).plan


def test_rooms_doors_windows_heights_and_furniture_are_read(tmp_path):
    (level,) = mapped(tmp_path, flat()).levels
    small, large = sorted(level.spaces, key=lambda space: space.outline.area)
    assert (small.outline.area, large.outline.area) == pytest.approx((9, 20), abs=0.5)
    assert large.outline.contains(Point(2, 4.5)) and small.outline.contains(Point(6, 1))
    assert (level.elevation, large.ceiling_height) == pytest.approx((FLOOR, 2.5), abs=0.05)
    (door,), (window,) = level.doors, level.windows
    assert {*door.connects} == {small.id, large.id}
    assert (door.length, door.head) == pytest.approx((0.9, 2.05), abs=0.05)
    assert (window.length, window.sill, window.head) == pytest.approx((1.5, 0.9, 2.1), abs=0.05)
    assert not FreeFloor(level).holds(np.array([(1.2, 3)]))[0]


def test_a_structure_has_its_storeys_and_a_curved_wall_is_named(tmp_path):
    upper, told = flat(1), []
    upper["walls"].append(part((1, 1), (2, 1), story=1, curve={"radius": 1}))
    plan = mapped(tmp_path, {"rooms": [flat(), upper]}, tell=told.append)
    assert [level.elevation for level in plan.levels] == pytest.approx([FLOOR, FLOOR + 3], abs=0.05)
    assert any("1 curved wall(s) left out" in line for line in told)


@pytest.mark.parametrize(
    "walls",
    [
        [{"transform": [1], "dimensions": [1, 1, 0]}],
        [part((0, 0), (1, 0)) | {"dimensions": [math.nan, 2, 0]}],
        [part((0, 0), (1, 0))],
        [part((0, 0), (500, 0)), part((0, 0), (0, 3))],
        [part((0, 0), (1, 0))] * 2001,
        [part((0, 0), (1, 0)), "wall"],
    ],
)
def test_a_capture_that_makes_no_sense_gets_one_line(tmp_path, walls):
    with pytest.raises(RecordingError, match=r"flat\.json: [^\n]+; (export|scan)"):
        mapped(tmp_path, {"walls": walls})


@pytest.mark.parametrize(("name", "counts"), [("flat", (4, 4, 4)), ("room", (1, 2, 2))])
def test_real_captures(shared_data, name, counts):
    (level,) = map_recordings(shared_data / "phone" / f"roomplan_{name}.json").plan.levels
    measured = [space for space in level.spaces if space.status == "measured"]
    assert (len(measured), len(level.doors), len(level.windows)) == counts
