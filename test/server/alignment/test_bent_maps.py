"""Maps that drift has bent, simulated and real."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely

from benchmarks.crowd.maps import bent_map, furniture_of
from benchmarks.crowd.walks import aligned, reports_of
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.geometry.segments import ends_of, lines_of, points_along
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import AlignmentSettings, StartPose
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.recordings import open_recording
from comnsense_ros.server.alignment import align
from comnsense_ros.server.store.anchor import Anchor, Origin

LEVEL = plan_from_grammar(rooms=14, seed=5).levels[0]
FURNITURE = furniture_of(LEVEL, np.random.default_rng(0))


def mapped(name, bend, seed, furniture=FURNITURE):
    rooms = [room.id for room in LEVEL.rooms]
    rng = np.random.default_rng(seed)
    grid, frame = bent_map(LEVEL, rooms, shapely.union_all(furniture), bend, rng)
    return [replace(r, pose=frame @ r.pose) for r in reports_of(grid.tiles(), name, name)]


@pytest.fixture(scope="module")
def straight():
    return mapped("straight", 0.0, 0)


@pytest.fixture(scope="module")
def bent():
    return mapped("bent", 0.3, 1)


def moved(reports, change):
    return [replace(report, pose=change @ report.pose) for report in reports]


def off_the_walls(poses, reports, true):
    walls = shapely.union_all(
        lines_of(np.concatenate([r.pose.apply(ends_of(r.faces)) for r in true]))
    )
    ends = [pose.apply(ends_of(r.faces)) for pose, r in zip(poses, reports, strict=True)]
    points = shapely.points(points_along(np.concatenate(ends), 1.0)[0])
    return shapely.distance(points, walls).mean()


@pytest.mark.parametrize(("x", "yaw"), [(3.0, 0.8), (-1e4, -2.9)])
def test_a_bent_map_is_placed_and_straightened_and_the_first_stays(straight, bent, x, yaw):
    alignment = aligned(straight + moved(bent, Pose2(x, 7.0, yaw)))
    first, second = alignment.scans[: len(straight)], alignment.scans[len(straight) :]
    for scan in first:
        assert scan.pose.apply((5, 5)) == pytest.approx(scan.report.pose.apply((5, 5)), abs=1e-9)
    before = off_the_walls([report.pose for report in bent], bent, straight)
    assert off_the_walls([scan.pose for scan in second], bent, straight) < min(0.1, 0.6 * before)


def test_a_map_that_lies_only_near_the_shared_origin_is_placed(straight, bent):
    assert not aligned(straight + moved(bent, Pose2(0.3, -0.3, 0.03))).aside


def test_a_map_that_agrees_stays_rigid(straight):
    again = moved(mapped("again", 0.0, 2), Pose2(40.0, -3.0, 2.0))
    alignment = aligned(straight + again)
    origin = alignment.origins["again"].pose
    for scan in alignment.scans[len(straight) :]:
        whole = origin @ scan.report.pose
        assert math.dist(scan.pose.apply((5, 5)), whole.apply((5, 5))) < 0.005


def test_the_same_walls_and_origin_with_other_furniture_are_kept_aside(straight):
    other = mapped("other", 0.0, 3, furniture_of(LEVEL, np.random.default_rng(1)))
    (left,) = aligned(straight + other).unplaced
    assert left.device == "other"


def read(*paths):
    recordings = (open_recording(path, Settings().recording) for path in paths)
    return [r for one in recordings for r in reports_of(one.events(), one.name, one.name)]


def test_real_tango_walks_are_placed(shared_data):
    reports = read(*sorted((shared_data / "crowd/tango_floor").glob("*.yaml")))
    assert len(aligned(reports).origins) == 10


def test_two_storeys_with_one_shell_and_origin_stay_apart(shared_data):
    reports = read(shared_data / "faults/storey_a.yaml", shared_data / "faults/storey_b.yaml")
    assert list(aligned(reports).aside) == ["storey_b"]
    anchor, start = Anchor("map", {"storey_a": Origin()}), StartPose(0.0, 0.0, 0.0, 3.0)
    alignment = align(reports, anchor, {"storey_b": start}, AlignmentSettings())
    assert alignment.origins["storey_b"].z == pytest.approx(3.0)


def test_walks_through_like_offices_are_kept_aside_with_their_true_place_first(shared_data):
    alignment = aligned(read(*sorted((shared_data / "walks/alike_ends").glob("device_*"))))
    assert [one.device for one in alignment.unplaced] == ["device_2", "device_3"]
    pose = alignment.unplaced[0].candidates[0].pose
    assert (pose.x, pose.y, pose.yaw) == pytest.approx((-8.25, 19.25, -1.53), abs=0.15)
