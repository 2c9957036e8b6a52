import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import shapely
from support.offices import completed, office_row, surveyed

from benchmarks.grammar_queries import GOAL, simulated_floors, walk
from comnsense_ros.core.model.plan import Door, Level, Space, Wall
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.server.guidance.queries import Floor
from comnsense_ros.server.guidance.wall_queries import MOST_GAIN, OPEN_END_GAIN, unseen_side_needs

TRUTH = office_row([2.8] * 6)
WHOLE = surveyed(TRUTH, range(6))


def with_back_wall(**changes):
    """The whole survey, with the back wall of `room_1` changed."""
    (back,) = (w for w in WHOLE.walls if w.id.startswith("room_1") and w.start[1] == w.end[1] == 5)
    return replace(
        WHOLE, walls=tuple(replace(w, **changes) if w is back else w for w in WHOLE.walls)
    )


def test_an_inferred_room_is_asked_for_from_before_its_door():
    level = completed(surveyed(TRUTH, [0, 1, 3, 4, 5]))
    (query,) = level.queries
    assert (query.area, query.stand) == (level.spaces[-1].outline, pytest.approx((6.35, -0.7)))
    assert "open the door" in query.reason
    assert (query.action, query.heading) == ("open_door", pytest.approx(math.pi / 2))


def test_a_white_space_with_no_door_is_asked_for_too():
    (query,) = completed(surveyed(TRUTH, range(4), doors_seen=False)).queries
    assert query.reason.startswith("5.6 m of this row could hold a room")
    assert query.area.bounds == pytest.approx((11.15, 0.12, 16.75, 5.0))


def test_a_long_wall_with_no_door_is_an_outside_wall():
    assert completed(surveyed(office_row([2.8] * 9), range(3), doors_seen=False)).queries == ()


def test_a_second_door_into_a_guessed_room_is_not_asked_for_again():
    level = surveyed(TRUTH, [0, 1, 3, 4, 5])
    side = Door((5.6, 2.0), (5.6, 2.9), "side", ("room_1",))
    assert len(completed(replace(level, doors=(*level.doors, side))).queries) == 1


def test_the_unknown_ranks_above_a_sure_guess():
    level = surveyed(TRUTH, [0, 1, 3, 4, 5])
    inner = Door((1.0, 5.0), (1.9, 5.0), "inner", ("room_0",))
    first, second = completed(replace(level, doors=(*level.doors, inner))).queries
    assert (first.rank, first.stand, second.rank) == (1, pytest.approx((1.45, 4.3)), 2)
    assert first.area.centroid.y > 5


def test_a_doubtful_door_out_of_a_room_is_only_worth_a_look():
    gap = Door((1.0, 5.0), (1.9, 5.0), "gap", ("room_0",), confidence=0.55)
    (query,) = completed(replace(WHOLE, doors=(*WHOLE.doors, gap))).queries
    assert (query.action, query.gain) == ("look_through", 0.3)


@pytest.mark.parametrize(
    ("changes", "advice", "aside"),
    [
        ({"verdict": Verdict.SPARSE}, "go closer", False),
        ({"verdict": Verdict.MISSING}, "another angle; if that fails too, it is glass", True),
        ({"confidence": 0.3}, "scan it again", False),
    ],
)
def test_a_weak_wall_gets_the_advice_of_its_verdict(changes, advice, aside):
    (query,) = completed(with_back_wall(**changes)).queries
    assert advice in query.reason
    assert query.area.contains(shapely.Point(4.2, 5.0))
    assert query.stand == pytest.approx((3.15 if aside else 4.2, 3.8))
    assert query.action == "scan_wall"
    assert query.heading == pytest.approx(math.atan2(1.2, 1.05 * aside))


def test_a_wall_seen_well_is_not_asked_for():
    assert completed(with_back_wall(verdict=Verdict.GOOD, confidence=0.8)).queries == ()


def test_a_hallway_with_no_end_wall_may_go_on():
    walls = tuple(w for w in WHOLE.walls if not (w.middle[0] > 16 and w.middle[1] < 0))
    spaces = (replace(WHOLE.spaces[0], confidence=0.95), *WHOLE.spaces[1:])
    (query,) = completed(replace(WHOLE, spaces=spaces, walls=walls)).queries
    assert "the hallway may go on" in query.reason
    assert query.stand == pytest.approx((16.45, -1.0), abs=0.15)
    assert (query.action, query.heading) == ("explore", pytest.approx(0, abs=0.01))


def test_following_the_queries_takes_fewer_visits_than_chance():
    followed, random = (
        sum(walk(floor, 0, follow, GOAL).visits for floor in simulated_floors(3))
        for follow in (True, False)
    )
    assert followed < random


@pytest.mark.parametrize(("seen_to", "gain"), [(2.0, OPEN_END_GAIN), (4.9, MOST_GAIN)])
def test_a_room_whose_floor_fades_out_may_go_on(seen_to, gain):
    room = Space("room", "room", shapely.box(0, 0, 12, 5), confidence=0.5)
    corners = [(0, 5), (0, 0), (12, 0), (12, 5)]
    walls = tuple(Wall(a, b, f"wall_{k}") for k, (a, b) in enumerate(pairwise(corners)))
    seen = shapely.MultiPolygon([shapely.box(0, 0, 12, seen_to)])
    level = Level(0, 0.0, (room,), walls, seen_floor=seen)
    (need,) = unseen_side_needs(level, Floor(level))
    assert (need.action, need.gain) == ("explore", gain)


@pytest.mark.parametrize("bearing", [0.0, 0.4, 1.2])
def test_a_place_to_stand_is_found_however_far_off_the_wish_is(bearing):
    wish = 300 * np.array([math.cos(bearing), math.sin(bearing)])
    floor = Floor(WHOLE)
    assert floor.space_at(np.array(floor.stand_near(wish)))
