from dataclasses import replace

import shapely
from shapely import LineString, MultiPolygon, box
from support.corrected import Corrected, walled_office
from support.small_office import small_survey

from comnsense_ros.core.model.plan import Fixture, Wall
from comnsense_ros.core.model.review import Change
from comnsense_ros.server.corrections.checks import _roomy, checks_of

SURVEY = small_survey()
GROUND = SURVEY.plan.levels[0]
SEEN = shapely.union_all([s.outline.buffer(-0.1) for s in GROUND.spaces if s.status == "measured"])


def doubts(seen=SEEN, changes=(), **level):
    ground = replace(GROUND, seen_floor=MultiPolygon(shapely.get_parts(seen).tolist()), **level)
    scans = [scan for scan in SURVEY.scans if scan.report.key in ground.scans]
    return [(check.feature, check.reason) for check in checks_of(ground, scans, changes)]


def test_a_plan_that_agrees_with_its_evidence_has_nothing_to_check():
    assert doubts() == []


def test_a_wall_across_a_path_or_on_clear_floor():
    across, aside = Wall((7, 0), (7, 2), "across"), Wall((0, 6.5), (2, 6.5), "aside")
    assert sorted(doubts(walls=(across, aside))) == [
        ("across", "someone walked through this wall"),
        ("aside", "this wall stands on floor that was seen clear"),
    ]
    assert doubts(walls=(replace(across, edited=True),)) == []


def test_a_path_from_before_a_wall_was_built_is_no_doubt():
    built = Change("wall", "added", 0, LineString([(7, 0), (7, 2)]), 1e9, 2e9)
    assert (
        doubts(SEEN - built.shape.buffer(0.2), (built,), walls=(Wall((7, 0), (7, 2), "a"),)) == []
    )


def test_floor_outside_the_spaces_and_spaces_without_seen_floor():
    assert doubts(SEEN | box(13, 0, 16, 3)) == [
        (None, "floor was seen here, but it is in no space")
    ]
    assert doubts(SEEN - box(0, 4.5, 4, 8)) == [("room_1", "this part of the space was never seen")]


def test_an_obstacle_across_a_room():
    barrier, desk = box(0, 5, 4, 5.2), box(5, 6, 7, 7)
    ((feature, reason),) = doubts(
        fixtures=[Fixture("o", "obstacle", one) for one in (barrier, desk)]
    )
    assert (feature, "may be a wall" in reason) == ("room_1", True)


def test_slivers_of_floor_with_a_stray_line_are_no_check():
    sliver, line = box(0, 0, 9, 0.1), LineString([(0, 1), (1, 1)])
    assert _roomy(shapely.GeometryCollection([sliver, line])) == []


def test_a_check_outlasts_a_name_and_a_move_but_not_its_dismissal():
    def office(seen):
        plan = walled_office()
        ground = replace(plan.levels[0], seen_floor=MultiPolygon(shapely.get_parts(seen).tolist()))
        return replace(plan, levels=(ground,))

    survey = Corrected(office((SEEN - box(0, 4.5, 4, 8)) | box(13, 0, 16, 3)))
    survey.edit("name room_1 Lab", "thickness @4.1,5 0.3", "confirm room_3")
    assert {check.feature for check in survey.outcome.checks} == {"room_1", None}
    assert [check.feature for check in survey.edit("dismiss 2,6").outcome.checks] == [None]
    survey.redraw(office(SEEN - box(0, 4.2, 4, 8)))
    assert survey.outcome.checks == ()
    assert [check.feature for check in survey.edit("undo").outcome.checks] == ["room_1"]
