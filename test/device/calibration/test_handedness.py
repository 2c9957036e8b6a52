import math
from dataclasses import replace

import pytest
from support import box_room
from support.box_room import FRAMES, START, register, rigid, transform, worst_miss

from comnsense_ros.core.model.frames import Transform


def walk_with_roll_unsaid(roll, delay=0.0):
    _, *events = box_room.walk(box_room.sweep, rigid((0.2, 0, 0.3), x=roll), duration=0.13)
    upright = transform(START, "base_link", "laser", rigid((0.2, 0, 0.3)), static=True)
    late = (e if isinstance(e, Transform) else replace(e, stamp=e.stamp + delay) for e in events)
    return [upright, *late]


@pytest.mark.parametrize("delay", [0.0, 0.22])
@pytest.mark.parametrize("roll", [0, 180])
def test_a_laser_that_hangs_upside_down_gives_no_mirror_image(roll, delay, monkeypatch):
    steady = box_room.base_at
    monkeypatch.setattr(box_room, "base_at", lambda t: steady(t) @ rigid(z=40 * math.sin(1.5 * t)))
    frames, lookup = register(walk_with_roll_unsaid(roll, delay))
    assert len(frames) >= FRAMES - 1
    assert worst_miss(frames) < 0.06
    assert lookup.calibration.of("laser").upside_down == (roll == 180)
    assert any("upside down" in note for note in lookup.notes) == (roll == 180)


def test_it_is_also_found_after_an_early_pause():
    events = walk_with_roll_unsaid(180)
    first = next(n for n, event in enumerate(events) if not isinstance(event, Transform))
    frames, lookup = register(events[: first + 6])  # a live device finishes at each pause
    assert frames
    frames = [frame for event in events[first + 6 :] for frame in lookup.push(event)]
    assert worst_miss(frames + lookup.finish()) < 0.06


def test_given_axes_are_left_alone():
    frames, lookup = register(walk_with_roll_unsaid(180), sensor_axes="given")
    assert worst_miss(frames) > 0.5
    assert not lookup.calibration.of("laser").upside_down
