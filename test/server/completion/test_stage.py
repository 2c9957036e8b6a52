from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from support.offices import GENERIC, completed, inferred, office_row, spans, surveyed

from benchmarks.flawless_survey import matches, surveyed_part
from comnsense_ros.core.model.grammar import Building, Grammar, ReferenceLine, Rule
from comnsense_ros.core.model.plan import Door, Level, Plan, Space, Wall
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.server.completion.stage import learn_building
from comnsense_ros.survey import map_recordings

REGULAR = office_row([2.8] * 10)
WRONG = Building(Grammar((Rule("hall", (17.0,), 1),)), (ReferenceLine((3, -9), (9, 20), 8.0),))


def skipping(truth, skipped, **options):
    return surveyed(truth, set(range(len(truth.rooms))) - set(skipped), **options)


@pytest.mark.parametrize("doors_seen", [True, False])
def test_skipped_rooms_are_inferred_in_their_places(doors_seen):
    rooms = inferred(completed(skipping(REGULAR, [2, 5, 6], doors_seen=doors_seen)))
    assert spans(rooms) == pytest.approx(spans([REGULAR.rooms[i] for i in (2, 5, 6)]), abs=0.06)
    assert [room.outline.bounds[3] for room in rooms] == pytest.approx([5.0] * 3)
    assert all(0.5 < room.confidence < 1 for room in rooms)


def test_a_door_joins_the_room_that_it_gave_away():
    level = completed(skipping(REGULAR, [2]))
    assert level.doors[2].connects == ("hallway", inferred(level)[0].id)


def test_doors_decide_between_one_room_and_two():
    for middle in ([5.6], [2.8, 2.8]):
        truth = office_row([2.8, 5.6, 2.8, *middle, 5.6, 2.8])
        skipped = range(3, 3 + len(middle))
        rooms = inferred(completed(skipping(truth, skipped)))
        assert spans(rooms) == pytest.approx(spans([truth.rooms[i] for i in skipped]), abs=0.06)


def test_a_glimpsed_partition_and_back_wall_bound_the_room():
    level = skipping(office_row([3.0, 3.0, 3.5, 2.5, 3.0, 3.0]), [2, 3])
    glimpsed = (Wall((9.45, 0.5), (9.45, 4.0), "side"), Wall((9.4, 4.2), (6.3, 4.2), "back"))
    first, _ = inferred(completed(replace(level, walls=level.walls + glimpsed)))
    assert first.outline.bounds[2:] == pytest.approx((9.45, 4.15), abs=0.12)


def test_a_back_wall_glimpsed_in_one_room_gives_its_neighbours_depth():
    level = surveyed(office_row([3.0] * 4, depth=7.5), [])
    level = replace(level, walls=(*level.walls, Wall((5.8, 7.5), (3.2, 7.5), "back")))
    depths = [room.outline.bounds[3] for room in inferred(completed(level, min_probability=0))]
    assert depths == pytest.approx([7.5] * 4, abs=0.1)


def test_a_lasers_closed_door_is_too_like_a_niche_to_draw_a_room_on():
    level = skipping(office_row([2.8, 3.4, 4.4]), [2])
    assert len(inferred(completed(level))) == 1
    flat = tuple(replace(wall, height=0.0) for wall in level.walls)
    level = completed(replace(level, walls=flat))
    assert (inferred(level), level.queries[0].reason[:13]) == ([], "Possible room")


def test_no_partition_is_put_on_floor_that_was_seen_free():
    level = skipping(office_row([2.8] * 3 + [5.6] + [2.8] * 3), [3], doors_seen=False)
    assert len(inferred(completed(level, min_probability=0.2))) == 2
    level = completed(level, shapely.box(9.0, 0.0, 13.5, 4.5), min_probability=0.2)
    assert spans(inferred(level)) == pytest.approx([8.45, 13.95], abs=0.06)


def test_an_inferred_room_gives_way_once_it_is_measured():
    level = completed(skipping(REGULAR, []))
    assert (inferred(level), level.queries) == ([], ())


def test_nothing_is_inferred_beyond_an_outside_wall_or_its_exits():
    level = skipping(REGULAR, [])
    exits = (
        Door((12.0, -2.0), (13.0, -2.0), "side_exit", ("hallway",)),
        Door((0.05, -1.5), (0.05, -0.5), "end_exit", ("hallway",)),
    )
    level = completed(replace(level, doors=level.doors + exits), shapely.box(0, -9, 28, 5))
    assert (inferred(level), len(level.queries)) == ([], 2)


@pytest.mark.parametrize(
    "skipped", [range(3, 7), range(6, 10)], ids=["courtyard", "end of the row"]
)
def test_a_long_stretch_with_no_door_gets_no_room(skipped):
    assert inferred(completed(skipping(REGULAR, skipped, doors_seen=False))) == []


def test_a_long_stretch_is_filled_where_closed_doors_evidently_go_unseen():
    skipped = [1, 4, 5, 6, 7, 10, 13]
    level = completed(skipping(office_row([2.8] * 16), skipped, doors_seen=False))
    assert len(inferred(level)) == len(skipped)


def test_without_the_grammar_doors_are_still_asked_for():
    level = completed(skipping(REGULAR, [2, 5]), enabled=False)
    assert (inferred(level), len(level.queries)) == ([], 2)


def test_a_grammar_from_another_floor_is_a_head_start():
    floor = office_row([4.1, 4.1, 2.7, 5.4] * 3)
    learned = Building(learn_building([Plan("map", (floor,))]).grammar)
    other = office_row([4.1, 2.7, 5.4, 4.1, 4.1, 4.1, 2.7, 5.4, 4.1])
    generic, taught = (
        len(matches(inferred(completed(surveyed(other, [0]), building=building)), other.rooms))
        for building in (GENERIC, learned)
    )
    assert generic < taught == 8


def narrowed(level, wall_seen):
    """`room_2` as if its last metre had not been seen, or had been walled off."""
    room = replace(level.spaces[3], outline=shapely.box(5.65, 0.12, 7.35, 5.0))
    walls = [wall for wall in level.walls if not wall.id.startswith("room_2")]
    walls += [Wall((7.35, 0.12), (7.35, 5.0), "screen")] * wall_seen
    return replace(level, spaces=(*level.spaces[:3], room, *level.spaces[4:]), walls=tuple(walls))


@pytest.mark.parametrize("wall_seen", [False, True])
def test_a_measured_room_never_grows_into_a_narrow_white_space(wall_seen):
    before = narrowed(skipping(REGULAR, []), wall_seen)
    level = completed(before)
    assert level.spaces == before.spaces
    assert not any("could hold a room" in query.reason for query in level.queries)


def assert_sound(before, after):
    assert after.walls == before.walls
    assert after.spaces[: len(before.spaces)] == before.spaces
    assert all(room.outline.is_valid and room.outline.area > 0.5 for room in inferred(after))
    for a, b in combinations(after.spaces, 2):
        assert b.status == "measured" or a.outline.intersection(b.outline).area < 1e-6
    ids = [each.id for each in (*after.spaces, *after.walls, *after.doors, *after.queries)]
    assert len(set(ids)) == len(ids)
    for query in after.queries:
        assert query.area.is_valid and query.area.area > 0
        assert any(space.outline.contains(shapely.Point(query.stand)) for space in before.spaces)


def part_of(truth, share, rng):
    entered = {s.id for s in truth.spaces if s.kind == "hallway" or rng.random() < share}
    return surveyed_part(truth, entered, [door.id for door in truth.doors if rng.random() < 0.1])


@settings(max_examples=25)
@given(st.integers(0, 999), st.floats(0, 1), st.sampled_from([0, 0.5, 1.57]), st.booleans())
def test_completion_adds_valid_rooms_and_changes_nothing_measured(seed, share, bend, wrong):
    truth = plan_from_grammar(rooms=12, bend=bend, seed=seed).levels[0]
    level = part_of(truth, share, np.random.default_rng(seed))
    assert_sound(level, completed(level, building=WRONG if wrong else GENERIC, min_probability=0))


def test_a_level_with_next_to_nothing_is_completed():
    room = Space("room", "room", shapely.box(0, 0, 4, 4))
    for level in (Level(0, 0.0), Level(0, 0.0, (room,)), Level(0, 0.0, (), REGULAR.walls, ())):
        assert_sound(level, completed(level, building=WRONG))


def test_probabilities_hold_on_real_floor_plans(shared_data):
    guesses = []
    for path in sorted((shared_data / "plans").glob("*.json")):
        truth = read_plan(path).levels[0]
        before = part_of(truth, 0.5, np.random.default_rng(0))
        after = completed(before)
        assert_sound(before, after)
        right = matches(inferred(after), truth.spaces)
        guesses += [(room.confidence, room.id in right) for room in inferred(after)]
    claimed, found = np.mean(guesses, axis=0)
    assert len(guesses) > 60
    assert found == pytest.approx(claimed, abs=0.1)


def test_the_skipped_rooms_of_a_half_visited_walk_are_inferred(shared_data):
    folder = shared_data / "walks" / "half_visited"
    plan = map_recordings(sorted(folder.glob("device_*")), parallel=False).plan
    figures = score_plan(plan, Truth.read(folder))
    assert figures["inferred_recall"] >= 0.75
    assert figures["inferred_precision"] >= 0.8
    assert figures["false_measured"] == 0
