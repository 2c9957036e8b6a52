"""Simulated walks through the real device; benchmarks/crowd has the same at length."""

import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.crowd.buildings import ALIKE
from benchmarks.crowd.campus import block_walk
from benchmarks.crowd.contributors import all_off, each_off, made_up_walls
from benchmarks.crowd.repeats import drifting, fragmented, laps
from benchmarks.crowd.walks import aligned, scored, surveyed, walked
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import StepSigma
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.model.unplaced import Reason
from comnsense_ros.core.settings.alignment import AlignmentSettings, StartPose
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.rebuilds import rebuild
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import Simulation, simulate
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.walks import walk_through
from comnsense_ros.server.alignment import align, fitting
from comnsense_ros.server.alignment.likelihood import weigh
from comnsense_ros.server.store.anchor import Anchor, Origin

CAMERA = DepthCamera(64, 48, rate=1.5)


@pytest.fixture(scope="module")
def survey():
    """Three walks in one frame, through identical rooms. Each shares one with the next."""
    plan = plan_from_grammar(ALIKE, rooms=12)
    return surveyed(simulate(plan, devices=3, overlap=1, sensor=CAMERA), "alike")


@pytest.fixture(scope="module")
def walks(survey):
    return [list(walk.reports) for walk in survey.walks]


def in_frame(reports, change, rise=0.0):
    return [replace(r, pose=change @ r.pose, floor_z=r.floor_z + rise) for r in reports]


def from_its_start(reports):
    start = reports[0].pose.apply(reports[0].trace[0])
    return in_frame(reports, Pose2(*start, 2.0).inverse(), -1.4)


def renamed(reports, name):
    return [replace(r, key=ScanKey(name, r.key.scan), device=name) for r in reports]


def worst_error(alignment, true_reports):
    placed = {scan.report.key: scan for scan in alignment.scans}
    return max(
        math.dist(
            (*placed[true.key].pose.apply((2, 0)), placed[true.key].floor_z),
            (*true.pose.apply((2, 0)), true.floor_z),
        )
        for true in true_reports
    )


def with_start(reports, start):
    anchor = Anchor("map", {reports[0].key.recording: Origin()})
    return align(reports, anchor, {reports[-1].device: start}, AlignmentSettings())


def test_a_shared_frame_is_recognised_and_kept(walks):
    reports = [report for walk in walks for report in walk]
    alignment = aligned(reports)
    assert list(alignment.origins.values()) == [Origin()] * 3
    assert worst_error(alignment, reports) < 0.06
    assert {scan.weight for scan in alignment.scans} == {1.0}


def test_a_stretch_of_hallway_confirms_a_shared_frame(walks):
    def in_hallway(face, report):
        return np.abs(report.pose.apply(face.ends)[:, 1]).max() < 1.1

    glimpses = [
        replace(r, faces=tuple(f for f in r.faces if in_hallway(f, r)), openings=())
        for r in walks[1]
    ]
    assert list(aligned(walks[0] + glimpses).origins.values()) == [Origin()] * 2


@settings(max_examples=8)
@given(st.floats(-1e6, 1e6), st.floats(-50, 50), st.floats(-math.pi, math.pi), st.floats(-30, 30))
def test_any_origin_is_found_heights_included(walks, x, y, yaw, rise):
    moved = in_frame(walks[1], Pose2(x + 5 * (abs(x) < 1), y, yaw), rise)
    assert worst_error(aligned(walks[0] + moved), walks[1]) < 0.1


def test_the_same_walls_at_another_floor_height_are_not_pressed_together(walks):
    upstairs = renamed(in_frame(walks[0], Pose2(), 3.2), "upstairs")
    assert worst_error(aligned(walks[0] + upstairs), upstairs) < 0.06


def test_walls_that_run_on_in_line_confirm_a_shared_frame(walks):
    further = renamed(in_frame(walks[0], Pose2(25.0)), "further")
    assert aligned(walks[0] + further).origins["further"] == Origin()
    assert aligned(walks[0] + in_frame(further, Pose2(0.0, 0.6))).origins.get("further") != Origin()


def test_a_recording_waits_aside_until_another_links_it(walks):
    start, far = walks[0][2:], from_its_start(walks[2][:2])
    alone = aligned(start + far)
    assert "walk from a mapped room" in alone.aside["device_3"]
    assert len(alone.scans) == len(start)

    linked = aligned(start + far + from_its_start(walks[1]))
    assert not linked.aside
    assert worst_error(linked, walks[2][:2]) < 0.15


def test_a_corridor_that_repeats_exactly_is_ambiguous(walks):
    twin = [
        replace(r, key=r.key._replace(scan=r.key.scan + 99))
        for r in in_frame(walks[0], Pose2(60.0))
    ]
    alignment = aligned(walks[0] + twin + from_its_start(walks[1]))
    assert "more than one place" in alignment.aside["device_2"]
    (left,) = alignment.unplaced
    assert (left.reason, len(left.faces)) == (Reason.AMBIGUOUS, sum(len(r.faces) for r in walks[1]))

    reports = walks[0] + twin + from_its_start(walks[1])
    assert not with_start(reports, placed_at(left.candidates[0])).unplaced


def test_another_building_of_the_same_rooms_is_kept_aside(walks):
    plan = plan_from_grammar(ALIKE, rooms=4, seed=7)
    other = walked(simulate(plan, sensor=CAMERA, seed=7).devices[0], "other").reports
    other = renamed(other, "other")
    assert list(aligned(walks[0] + from_its_start(other)).aside) == ["other"]


def test_a_rough_start_pose_is_refined(walks):
    moved = from_its_start(walks[1])
    true = walks[1][0].pose @ moved[0].pose.inverse()
    alignment = with_start(walks[0] + moved, StartPose(true.x + 0.8, true.y - 0.5, true.yaw + 0.15))
    assert worst_error(alignment, walks[1]) < 0.1


def test_a_start_pose_places_what_overlaps_nothing(walks):
    alignment = with_start(walks[0] + from_its_start(walks[2]), StartPose(100.0, 0.0, 0.0))
    origin = alignment.origins[walks[2][0].key.recording]
    assert astuple(origin.pose) == pytest.approx((100.0, 0.0, 0.0), abs=0.01)
    assert origin.z == pytest.approx(1.4, abs=0.1)


def test_a_start_pose_that_smears_the_plan_is_named(walks):
    first = walks[0][0].pose
    alignment = with_start(
        walks[0] + from_its_start(renamed(walks[0], "again")), StartPose(first.x + 3, first.y, 0.9)
    )
    assert "at its start pose" in alignment.aside["again"]


def test_the_order_of_reports_changes_nothing(walks):
    reports = walks[0] + from_its_start(walks[1]) + walks[2]
    anchor = Anchor("map", {reports[0].key.recording: Origin()})

    def result(order):
        scans = align([reports[i] for i in order], anchor, {}, AlignmentSettings()).scans
        return {scan.report.key: (scan.pose, scan.floor_z, scan.weight) for scan in scans}

    shuffled = np.random.default_rng(0).permutation(len(reports))
    assert result(shuffled) == result(range(len(reports)))


@pytest.mark.parametrize("spoil", [all_off, made_up_walls])
def test_a_bad_contributor_costs_little(survey, walks, spoil):
    honest = scored(walks[0] + walks[1] + walks[2], survey.truth)
    spoilt = scored(walks[0] + spoil(walks[1], np.random.default_rng(0)) + walks[2], survey.truth)
    assert spoilt["room_f1"] >= honest["room_f1"] - 0.03
    assert spoilt["wall_correctness"] >= honest["wall_correctness"] - 0.03


def test_a_contributor_whose_scans_are_each_off_is_kept_aside_and_moves_nobody(walks):
    alignment = aligned(walks[0] + each_off(walks[1], np.random.default_rng(0)) + walks[2])
    assert list(alignment.aside) == ["device_2"]
    assert worst_error(alignment, walks[0] + walks[2]) < 0.06


def test_made_up_walls_cost_their_maker_weight_and_nobody_else(walks):
    lies = made_up_walls(walks[1], np.random.default_rng(0))
    for scan in aligned(walks[0] + lies + walks[2]).scans:
        assert (scan.weight < 0.5) == (scan.report.device == "device_2")


def there_and_back(tracking):
    plan = plan_from_grammar(rooms=8, seed=3)
    scene = Scene(plan)
    rooms = [room.id for room in plan.levels[0].rooms]
    walk = walk_through(scene, [*rooms[::2], *rooms[::-2], rooms[0]])
    return surveyed(Simulation(scene, (SimulatedDevice(scene, walk, CAMERA, tracking),)), "walk")


def test_drift_is_closed_so_that_a_wall_seen_twice_stays_one():
    survey = there_and_back(Tracking(drift=0.01))
    before, after = (scored(survey.walks[0].reports, survey.truth, on) for on in (False, True))
    assert after["room_f1"] >= 0.85
    assert after["room_iou"] >= max(0.93, before["room_iou"])


def test_jumps_in_tracking_smear_nothing():
    jumps = ((100.0, Pose2(1.2, -0.7, 0.1)), (220.0, Pose2(-9.0, 4.0, 2.0)))
    survey = there_and_back(Tracking(jumps=jumps))
    reports = survey.walks[0].reports
    assert len({report.epoch for report in reports}) == 3
    score = scored(reports, survey.truth)
    assert (score["room_f1"], score["wall_correctness"] >= 0.95) == (1.0, True)


def test_a_long_jump_is_not_taken_for_a_walk_to_where_nothing_is_mapped():
    true = laps(block_walk().reports, 1)
    for seed in range(4):
        assert worst_error(aligned(fragmented(true, np.random.default_rng(seed))), true) < 0.1


def test_laps_are_closed_with_the_uncertainty_that_the_device_states(walks):
    true = laps(walks[0], 4)
    reports = drifting(true, np.random.default_rng(1))
    assert worst_error(aligned(reports, refine=False), true) > 1.0
    assert worst_error(aligned(reports), true) < 0.2


def test_a_step_that_is_far_worse_than_stated_is_mended(walks):
    true = [replace(report, step_sigma=StepSigma(0.05, 0.005)) for report in laps(walks[0], 2)]
    slip = true[3].pose @ Pose2(0.9, -0.6, 0.25) @ true[3].pose.inverse()
    assert worst_error(aligned(true[:3] + in_frame(true[3:], slip)), true) < 0.1


@pytest.mark.parametrize("change", [Pose2(0.0, 0.0, 0.7), Pose2(4e5, 5e6, -2.5)])
def test_the_result_turns_and_shifts_with_the_world(walks, change):
    reports = in_frame(drifting(laps(walks[0], 2), np.random.default_rng(0)), Pose2(9.0))
    joining = from_its_start(walks[1])
    plain, moved = aligned(reports + joining), aligned(in_frame(reports, change) + joining)
    expected = [
        replace(scan.report, pose=change @ scan.pose, floor_z=scan.floor_z) for scan in plain.scans
    ]
    assert len(expected) == len(reports + joining)
    assert worst_error(moved, expected) < 1e-3


@pytest.mark.parametrize("spoil", [drifting, fragmented])
def test_more_laps_cost_no_more_each(walks, spoil, monkeypatch):
    """The cost is counted in submaps laid over each other."""
    laid = []

    def counted(mine, theirs):
        laid.append(len(mine.submaps) * len(theirs.submaps))
        return weigh(mine, theirs)

    monkeypatch.setattr(fitting, "weigh", counted)
    costs = []
    for rounds in (4, 12):
        true = laps(walks[0], rounds)
        assert worst_error(aligned(spoil(true, np.random.default_rng(0))), true) < 0.15
        costs.append(sum(laid) / rounds)
        laid.clear()
    assert costs[1] < 1.6 * costs[0]


def test_a_walk_joins_a_rigid_map_which_stays_as_it_is(walks):
    tiles = [replace(report, trace=np.empty((0, 2))) for report in walks[0]]
    alignment = aligned(tiles + from_its_start(walks[1]))
    assert worst_error(alignment, tiles) < 1e-9
    assert worst_error(alignment, walks[1]) < 0.1


def test_a_rigid_map_joins_a_walk_as_a_whole(walks):
    tiles = [replace(report, trace=np.empty((0, 2))) for report in walks[1]]
    alignment = aligned(walks[0] + in_frame(tiles, Pose2(30.0, -8.0, 1.0)))
    origin = alignment.origins[tiles[0].key.recording]
    assert worst_error(alignment, tiles) < 0.1
    assert (
        worst_error(alignment, in_frame(tiles, origin.pose @ Pose2(30.0, -8.0, 1.0), origin.z))
        < 0.005
    )


def test_a_shared_stretch_of_hallway_with_doors_is_enough(survey, walks):
    assert not any(
        name.startswith("room") for name in survey.walks[0].spaces & survey.walks[2].spaces
    )
    assert worst_error(aligned(walks[0] + from_its_start(walks[2])), walks[2]) < 0.15


def placed_at(candidate):
    return StartPose(candidate.pose.x, candidate.pose.y, candidate.pose.yaw, candidate.z)


def test_a_storey_of_the_same_walls_and_other_furniture_waits_for_its_level():
    plan = plan_from_grammar(rooms=6)
    below, above = (
        renamed(walked(simulate(plan, sensor=CAMERA, seed=seed).devices[0], name).reports, name)
        for seed, name in enumerate(("below", "above"))
    )
    reports = below + from_its_start(above)
    assert [one.device for one in aligned(reports).unplaced] == ["above"]

    true = above[0].pose @ reports[len(below)].pose.inverse()
    for rise in (0.0, 3.0):
        alignment = with_start(reports, StartPose(true.x, true.y, true.yaw, 1.4 + rise))
        assert worst_error(alignment, in_frame(above, Pose2(), rise)) < 0.1


@pytest.fixture(scope="module")
def two_visits():
    """Between them a partition went, another came, a door moved and all was furnished anew."""
    building, visits = rebuild(100), []
    for day, plan in ((0, building.before), (180, building.after)):
        (device,) = simulate(plan, sensor=CAMERA, seed=day).devices
        reports = walked(device, f"day{day}").reports
        visits.append(
            [replace(r, device=f"day{day}", captured=1.7e9 + day * 86400) for r in reports]
        )
    return visits


@pytest.mark.parametrize("own_origin", [False, True])
def test_a_walk_through_a_rebuilt_floor_is_placed_and_trusted(two_visits, own_origin):
    first, second = two_visits
    alignment = aligned(first + (from_its_start(second) if own_origin else second))
    assert worst_error(alignment, first + second) < 0.1
    assert min(scan.weight for scan in alignment.scans) > 0.85
    assert [scan.report.faces for scan in alignment.scans] == [r.faces for r in first + second]


def test_a_cloud_of_the_storey_above_shares_the_frame_but_one_of_its_own_does_not(walks):
    below = [replace(r, trace=np.empty((0, 2))) for r in walks[0]]
    above = renamed(in_frame(below, Pose2(), 3.2), "above")
    assert aligned(below + above).origins["above"] == Origin()
    beside = renamed(in_frame(below, Pose2(25.0)), "beside")
    assert aligned(below + beside).origins.get("beside") != Origin()
