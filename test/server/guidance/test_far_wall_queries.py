from dataclasses import replace

import pytest
import shapely

from comnsense_ros.core.model.plan import Level, Space, Wall
from comnsense_ros.server.guidance.far_wall_queries import far_wall_needs
from comnsense_ros.server.guidance.queries import Floor

FAR = Wall((12, 1), (12, 4), "wall_1", height=2.5)


def needs(*walls, guesses=()):
    level = Level(0, 0.0, (Space("room_1", "room", shapely.box(0, 0, 5, 5)),), walls)
    return list(far_wall_needs(level, guesses, Floor(level)))


def test_the_place_before_a_far_wall_is_asked_for_once():
    (need,) = needs(FAR, Wall((9, 2), (9, 3.5), "wall_2", height=2.5))
    assert need.area.bounds == pytest.approx((5, 1, 12, 4))
    assert need.stand == pytest.approx((4.7, 2.5))


def test_a_low_wall_or_a_guessed_rooms_is_not_asked_for():
    assert needs(replace(FAR, height=1.2)) == []
    assert needs(FAR, guesses=[shapely.box(5.2, 0, 12, 5)]) == []
