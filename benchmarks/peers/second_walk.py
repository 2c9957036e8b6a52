"""What a device could save on a second walk, if it knew every wall of the first.

The attempt is flattered: the walls come in the device's own frame, their download is not counted,
and neither is the time to choose what to skip. The building has been rebuilt in between.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import shapely

from benchmarks.crowd.walks import scored, walked
from benchmarks.peers.comparison import PAGE
from benchmarks.rebuilds import compared, covers
from benchmarks.tables import Table
from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Bools, Floats, Pose2, Segment
from comnsense_ros.core.model.frames import DepthImage, Frame
from comnsense_ros.core.model.patches import points_of
from comnsense_ros.core.model.report import WALL_HEIGHT, Report
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.stage import Device, Scan
from comnsense_ros.evaluation.rebuilds import rebuild
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate

TABLE = Table(
    PAGE,
    "second walk",
    ("The device skips", "CPU", "Upload", "Changed walls found", "Room IoU alone"),
)
SEEDS = (0, 2, 4)
NEAR = 0.12  # m from a known wall
ABOVE_FURNITURE = (1.3, 2.4)  # m
KNOWN_SHARE = 0.9
KEPT_FRAMES = 3  # one in so many, so that a room is still drawn


class KnownWalls:
    def __init__(self, reports: Sequence[Report], to_device: Pose2) -> None:
        lines = [
            (to_device @ report.pose).apply(one.ends)
            for report in reports
            for one in (*(f for f in report.faces if f.high >= WALL_HEIGHT), *report.openings)
        ]
        self._near = shapely.union_all(shapely.buffer(shapely.linestrings(lines), NEAR, 2))
        shapely.prepare(self._near)
        self._floor = reports[0].floor_z

    def _pixels(self, frame: Frame) -> tuple[Bools, Floats]:
        """Say which pixels lie on a known wall, and how high each is."""
        points = points_of(frame.reading, 10**9) @ frame.pose[:3, :3].T + frame.pose[:3, 3]
        x, y, z = points.transpose(2, 0, 1)
        return shapely.contains_xy(self._near, x, y), z - self._floor

    def without_frames(self, scan: Scan) -> Scan:
        def is_news(frame: Frame) -> bool:
            known, heights = self._pixels(frame)
            telling = (heights > ABOVE_FURNITURE[0]) & (heights < ABOVE_FURNITURE[1])
            return bool(known[telling].sum() < KNOWN_SHARE * telling.sum())

        frames = (f for n, f in enumerate(scan.frames) if n % KEPT_FRAMES == 0 or is_news(f))
        return replace(scan, frames=tuple(frames))

    def without_pixels(self, scan: Scan) -> Scan:
        def masked(frame: Frame) -> Frame:
            image = frame.reading
            assert isinstance(image, DepthImage)
            depth = image.depth.copy()
            depth[self._pixels(frame)[0]] = 60 / image.scale  # out of range, but not blank as glass
            return replace(frame, reading=replace(image, depth=depth))

        return replace(scan, frames=tuple(map(masked, scan.frames)))

    def without_faces(self, report: Report) -> Report:
        def is_news(one: Segment) -> bool:
            return not self._near.contains(shapely.LineString(report.pose.apply(one.ends)))

        faces, openings = (tuple(filter(is_news, own)) for own in (report.faces, report.openings))
        return replace(report, faces=faces, openings=openings)


def _extracted(scans: Sequence[Scan]) -> tuple[float, list[Report]]:
    device = Device("second", "second", Settings())
    reports = list(map(device.extract, scans))
    return device.stats.cpu_s, reports


def _measure(seed: int, totals: dict[str, Counter[str]]) -> None:
    building = rebuild(seed)
    before, after = (
        simulate(plan, sensor=DepthCamera(), seed=3 * seed + number)
        for number, plan in enumerate((building.before, building.after))
    )
    first, walker = walked(before.devices[0], "first"), after.devices[0]
    known = KnownWalls(first.reports, walker.frame.inverse() @ first.frame)
    localiser = Device(walker.name, "second", Settings())
    scans = [scan for event in walker.events() for scan in localiser.feed(event)]
    scans += localiser.finish()
    ways: dict[str, tuple[Callable[[Scan], Scan], Callable[[Report], Report]]] = {
        "Nothing": (replace, replace),
        "Two in three frames that show only known walls": (known.without_frames, replace),
        "Pixels on known walls": (known.without_pixels, replace),
        "Known walls and doors in its reports": (replace, known.without_faces),
    }
    for name, (choose, trim) in ways.items():
        chosen = list(map(choose, scans))
        cpu, made = min((_extracted(chosen) for _ in range(3)), key=lambda run: run[0])
        sent = [wire.encode_report(trim(report)) for report in made]
        reports = tuple(map(wire.decode_report, sent))
        changes = compared(first, replace(first, reports=reports))[1]
        true = {"removed": building.removed_wall, "added": building.added_wall}
        found = {
            change
            for change, one in product(true, changes)
            if (one.kind, one.change) == ("wall", change) and covers([one.shape], true[change])
        }
        totals[name].update(
            cpu=localiser.stats.cpu_s + cpu,
            size=sum(map(len, sent)),
            found=len(found),
            iou=scored(reports, after.truth())["room_iou"] / len(SEEDS),
        )


def measure_second_walk() -> None:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in SEEDS:
        _measure(seed, totals)
    for name, own in totals.items():
        shares = (f"{own[key] / totals['Nothing'][key]:.0%}" for key in ("cpu", "size"))
        TABLE.update([name, *shares, f"{own['found']} of {2 * len(SEEDS)}", f"{own['iou']:.2f}"])
