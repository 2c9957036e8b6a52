"""Plans in a turned frame, and how often tolerances hold. It rewrites tables of docs/accuracy.md.

The parts are `turned` and `tolerances`. The last needs the plans of the ten floors, so run
`python -m benchmarks.accuracy floors` first.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial.transform import Rotation
from shapely.geometry import shape

from benchmarks import sets
from benchmarks.accuracy import PAGE
from benchmarks.sets import DataSet
from benchmarks.tables import Table
from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.frames import Event, Transform
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.stage import Device
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.recordings import open_recording
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.planner import make_plan
from comnsense_ros.survey import map_recordings

LOGS = ("freiburg079", "csail", "aces", "belgioioso")
TURN = Pose2(431.7, -1209.3, np.radians(34))

TURNED = Table(PAGE, "turned", ("Log", "Spaces", "The same when turned"))
TOLERANCES = Table(
    PAGE, "tolerances", ("Data", "Values", "Within the tolerance", "Median tolerance")
)


@cache
def _mapped(data: DataSet) -> Outcome:
    return map_recordings(data.bags, tell=print)


def _plan(scans: Sequence[PlacedScan]) -> Plan:
    return make_plan(scans, load_building(None), Settings())


def _turned(events: Iterator[Event], world: str, pose: Pose2) -> Iterator[Event]:
    turn = Rotation.from_euler("z", pose.yaw)
    for event in events:
        if isinstance(event, Transform) and event.parent == world:
            event = replace(
                event,
                translation=tuple(turn.apply(event.translation) + np.array([pose.x, pose.y, 0])),
                rotation=tuple((turn * Rotation.from_quat(event.rotation)).as_quat()),
            )
        yield event


def level_when_turned(bag: Path, world: str, pose: Pose2) -> Level:
    """Map a bag whose poses are all moved, from its raw sweeps on."""
    recording = open_recording(bag, Settings().recording)
    device = Device(recording.name, recording.id, Settings())
    scans = [scan for one in _turned(recording.events(), world, pose) for scan in device.feed(one)]
    with Aggregator(None, None, Settings()) as server:
        for scan in scans + device.finish():
            server.submit(wire.encode_report(device.extract(scan)), paced=False)
        (level,) = server.outcome().plan.levels
    return level


def _iou(first: shapely.Polygon, second: shapely.Polygon) -> float:
    return first.intersection(second).area / first.union(second).area


def turned(folder: Path) -> None:
    for name in LOGS:
        data = DataSet(name, folder / "real" / name)
        world = _mapped(data).scans[0].report.frame_id
        (plain,), moved = _mapped(data).plan.levels, level_when_turned(data.bags[0], world, TURN)
        back = [shapely.transform(one.outline, TURN.inverse().apply) for one in moved.spaces]
        same = sum(max(_iou(one.outline, other) for other in back) >= 0.95 for one in plain.spaces)
        TURNED.update([f"`{name}`", str(len(plain.spaces)), str(same)])


def _matched(
    spaces: Sequence[Space], others: Sequence[shapely.Polygon]
) -> Iterator[tuple[Space, int]]:
    for space in spaces:
        overlaps = [_iou(space.outline, other) for other in others]
        if space.status == "measured" and max(overlaps, default=0) >= 0.5:
            yield space, int(np.argmax(overlaps))


def _row(name: str, errors: list[tuple[float, float, float]], unit: str) -> list[str]:
    """Each error comes with its tolerance, and with what that is shown as a share of."""
    error, tolerance, scale = np.array(errors).T
    usual = f"{np.median(tolerance / scale) * 100:.1f}{unit}"
    return [name, str(len(errors)), f"{np.mean(np.abs(error) <= tolerance):.0%}", usual]


def tolerances(arguments: argparse.Namespace) -> None:
    areas, walls = [], []
    for plan in sorted((arguments.work / "plans").glob("kth_*")):
        bags = (arguments.bags or arguments.work / "bags") / plan.name
        features = json.loads((bags / "truth.json").read_bytes())["features"]
        rooms, faces = (
            [shape(one["geometry"]) for one in features if one["properties"]["kind"] in kinds]
            for kinds in (("room", "hallway"), ("wall",))
        )
        (level,) = read_plan(plan).levels
        for space, index in _matched(level.spaces, rooms):
            area = space.outline.area
            areas.append((area - rooms[index].area, space.area_tolerance, area))
        true = shapely.MultiLineString(faces)
        for wall in level.walls:
            if wall.status == "measured" and wall.length >= 1.0:
                on_face = shapely.Point(wall.middle + wall.normal * wall.thickness / 2)
                walls.append((true.distance(on_face), wall.tolerance, 1.0))
    TOLERANCES.update(
        _row("Ten floors: areas", areas, "%"), _row("Ten floors: walls", walls, " cm")
    )

    areas = []
    for name in LOGS:
        scans = _mapped(DataSet(name, arguments.data / "real" / name)).scans
        first, second = (_plan(scans[start::2]).levels[0] for start in (0, 1))
        others = [space for space in second.spaces if space.status == "measured"]
        for space, index in _matched(first.spaces, [other.outline for other in others]):
            area, other = space.outline.area, others[index]
            both = np.hypot(space.area_tolerance, other.area_tolerance)
            areas.append((area - other.outline.area, both, area))
    TOLERANCES.update(_row("Halves of the real logs: areas", areas, "%"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sets.add_arguments(parser)
    arguments = parser.parse_args()
    if not arguments.data:
        parser.error("give --data, or set COMNSENSE_TEST_DATA")
    if sets.wanted(arguments, "turned"):
        turned(arguments.data)
    if sets.wanted(arguments, "tolerances"):
        tolerances(arguments)


if __name__ == "__main__":
    main()
