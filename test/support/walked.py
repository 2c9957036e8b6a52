"""Simulated walks through drawn spaces, as far as reports or a measured level."""

from functools import cache

from comnsense_ros.core import wire
from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.stage import Device
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.walks import HAND_HELD, walk_through
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.planner import make_plan

building = cache(load_building)


def drawn(spaces, doors):
    """Polygons by id, and each door's ends by the ids that it joins."""
    level = Level(
        0,
        0.0,
        tuple(Space(name, name.split("_")[0], outline) for name, outline in spaces.items()),
        doors=tuple(Door(*ends, "-".join(ids), ids) for ids, ends in doors.items()),
    )
    return Plan("map", (level,))


def events_of(plan, stops, sensor=None, gait=HAND_HELD, **scene_options):
    scene = Scene(plan, **scene_options)
    walk = walk_through(scene, stops, gait, 1)
    return list(SimulatedDevice(scene, walk, sensor or DepthCamera()).events())


def scans_of(device, events):
    return [scan for event in events for scan in device.feed(event)] + device.finish()


def placed_scans(events):
    device = Device("walker", "walk", Settings())
    reports = [device.extract(scan) for scan in scans_of(device, events)]
    return [
        PlacedScan(wire.decode_report(wire.encode_report(report)), report.pose, report.floor_z)
        for report in reports
    ]


def plan_of(scans):
    return make_plan(scans, building(None), Settings())
