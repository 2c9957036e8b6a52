import math
from dataclasses import replace

import numpy as np
import pytest
from support.range_frames import covered, unorganised, wall

from comnsense_ros.core.model.frames import Cloud, DepthImage, Frame, LaserSweep
from comnsense_ros.core.model.report import Face, Verdict
from comnsense_ros.core.settings.quality import QualitySettings
from comnsense_ros.device.extraction.weak_faces import check_weak_faces
from comnsense_ros.quality.assessor import Assessor

FLOOR = -1.2
WEAK = Face((10, -1.5), (10, 1.5), 0.1, 2.4, support=100, sigma=0.01)


def frame_from(distance, change=np.asarray, cloud=False, width=128):
    """Of the wall at x = 10."""
    whole = wall(distance, width, width * 3 // 4)
    points = change(whole)
    pose = np.array([(0, 0, 1, 10 - distance), (-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 0, 1)], float)
    image = DepthImage(0, "", points[..., 2], 1.0, whole[..., :2] / whole[..., 2:])
    return Frame(Cloud(0, "", unorganised(points)) if cloud else image, pose)


def check(frames, faces, **settings):
    sizes = []

    def assess(points):
        sizes.append(points.size // 3)
        return Assessor(QualitySettings()).assess(points)

    return *check_weak_faces(frames, faces, FLOOR, assess, QualitySettings(**settings)), sizes


@pytest.mark.parametrize("cloud", [False, True])
def test_a_far_wall_is_sparse_and_loses_weight(cloud):
    strong = replace(WEAK, support=5000)
    (same, face), patches, _ = check([frame_from(6.5, cloud=cloud)], [strong, WEAK])
    assert same == strong
    assert (face.verdict, face.quality) == (Verdict.SPARSE, pytest.approx(0.2))
    assert patches.positions[:, 0] == pytest.approx(10, abs=0.1)


def test_a_wall_with_a_pane_of_glass_is_missing():
    glazed = frame_from(2.5, lambda points: covered(points, 0.9, 0.6, math.nan))
    (face,), _, _ = check([glazed], [WEAK])
    assert face.verdict == Verdict.MISSING
    assert face.quality < 0.7


def test_scraps_of_a_poor_wall_share_its_verdict():
    scrap = replace(WEAK, start=(10, 1.8), end=(10, 2.2), support=15)
    apart = replace(scrap, start=(9, 1.8), end=(9, 2.2))
    (face, *others), _, _ = check([frame_from(6.5)], [WEAK, scrap, apart])
    assert others == [replace(scrap, verdict=Verdict.SPARSE, quality=face.quality), apart]


def test_the_best_view_speaks_for_a_face():
    (face,), _, sizes = check([frame_from(7), frame_from(2.5), frame_from(6)], [WEAK])
    assert (face.verdict, face.quality, len(sizes)) == (Verdict.GOOD, 1, 1)


def test_the_budget_counts_frames_and_points():
    frame = frame_from(6.5, width=320)
    shifts = range(0, 100, 20)
    faces = [replace(WEAK, start=(10, y - 1.5), end=(10, y + 1.5)) for y in shifts]
    frames = [
        replace(frame, pose=frame.pose + np.outer((0, y, 0, 0), (0, 0, 0, 1))) for y in shifts
    ]
    judged, _, sizes = check(frames, faces, frames_per_scan=3)
    assert [face.verdict for face in judged].count(Verdict.SPARSE) == len(sizes) == 3
    assert max(sizes) <= 20_000


@pytest.mark.parametrize(
    "face",
    [
        replace(WEAK, support=5000),
        replace(WEAK, overlooked=True, high=1.6),
        replace(WEAK, low=0, high=0),
        replace(WEAK, start=WEAK.end, end=WEAK.start),
        replace(WEAK, start=(10, 30), end=(10, 33)),
    ],
    ids=["strong", "furniture", "laser", "back", "out of view"],
)
def test_nothing_is_checked_without_a_weak_wall_in_view(face):
    assert check([frame_from(6.5)], [face]) == ((face,), None, [])


def test_nothing_is_checked_when_turned_off_or_with_a_laser_alone():
    frame = frame_from(6.5, cloud=True)
    assert check([frame], [WEAK], enabled=False) == ((WEAK,), None, [])
    sweep = replace(frame, reading=LaserSweep(0, "", frame.reading.points))
    assert check([sweep], [WEAK]) == ((WEAK,), None, [])
