import json
from dataclasses import replace

from shapely import box
from support.corrected import Corrected, walled_office
from support.small_office import moved, small_office, small_survey

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.corrections.features import features_of, renumbered


def rooms(*spans, level=0, elevation=0.0):
    spaces = (
        Space(f"room_{10 * level + k}", "room", box(low, 0, high, 5))
        for k, (low, high) in enumerate(spans, 1)
    )
    return Level(level, elevation, tuple(spaces))


def ids_after(survey, *levels):
    plan = survey.redraw(Plan("map", levels)).outcome.plan
    return [space.id for level in plan.levels for space in level.spaces]


def scrambled(plan):
    levels = (
        renumbered(
            level, {one.id: f"x{one.id}_{99 - k}" for k, (_, one) in enumerate(features_of(level))}
        )
        for level in plan.levels
    )
    return replace(plan, levels=tuple(levels))


def test_features_keep_their_ids_however_they_are_numbered_and_a_little_moved():
    office = Corrected(small_office())
    before = list(office.features)
    office.redraw(scrambled(moved(small_office(), Pose2(0.05, -0.08, 0.005))))
    assert list(office.features) == before
    assert office["door_2"].connects == ("hallway_1", "room_2")


def test_ids_that_were_stored_before_they_were_kept_by_storey_last():
    office = Corrected(small_office())
    before, store = list(office.features), office.store
    for name, record in store.facts("ids/*").items():
        store.put_facts({name: None, f"ids/{record['id']}": json.dumps(record)})
    store.put_fact("ids", {key: store.fact("ids")[key] for key in ("survey", "issued")})
    office.book = CorrectionBook(store)
    assert list(office.redraw(scrambled(small_office())).features) == before
    assert not store.names("ids/[a-z]*")


def test_ids_follow_alignment_even_by_a_whole_room():
    survey, motion = small_survey(), Pose2(4.2, 0)
    office = Corrected(survey.plan, survey.scans)
    before = list(office.features)
    scans = tuple(replace(scan, pose=motion @ scan.pose) for scan in survey.scans)
    assert list(office.redraw(scrambled(moved(survey.plan, motion)), scans).features) == before


def test_a_new_room_never_gets_the_id_of_one_that_is_gone():
    survey = Corrected(Plan("map", (rooms((0, 4), (4, 8)),)))
    assert ids_after(survey, rooms((-4, 0), (0, 4))) == ["room_3", "room_1"]
    assert ids_after(survey, rooms((0, 4), (9, 12))) == ["room_1", "room_4"]


def test_the_larger_part_keeps_the_id_and_a_room_that_returns_has_its_own_again():
    survey = Corrected(Plan("map", (rooms((0, 3), (3, 8)),)))
    assert ids_after(survey, rooms((0, 8))) == ["room_2"]
    assert ids_after(survey, rooms((0, 3), (3, 8))) == ["room_1", "room_2"]


def test_a_storey_that_is_added_below_takes_no_ids():
    survey = Corrected(Plan("map", (rooms((0, 4)),)))
    below, above = rooms((0, 4), elevation=-3.0), rooms((0, 4), level=1)
    assert ids_after(survey, below, above) == ["room_2", "room_1"]


def test_the_ids_that_a_correction_issued_are_not_used_again():
    office = Corrected(walled_office()).edit("split room_1 0,4 4,4", "undo", "split room_1 0,4 4,4")
    assert "room_6" in office.features
    assert "room_5" not in office.features
