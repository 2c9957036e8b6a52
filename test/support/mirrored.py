"""Scans of a row of simulated rooms, one of which may have a mirror."""

from shapely import box

from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.stage import Device
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import Laser
from comnsense_ros.evaluation.walks import HAND_HELD, ROBOT, walk_through

ROOM = box(0, 0, 5, 4)
DOOR_SIZED = Segment((4.995, 1.5), (4.995, 2.4))
HALLWAY = Space("hallway", "hallway", box(-4, -2.12, 5, -0.12))
LEVEL = Level(
    0,
    0.0,
    (Space("room", "room", ROOM), HALLWAY),
    doors=(Door((0.5, -0.06), (1.4, -0.06), "door", ("room", "hallway")),),
)


def scans_of(mirror, level=LEVEL, sensor=None, clutter=1.0, seed=0, stops=("room",)):
    sensor = sensor or Laser(rate=3)
    scene = Scene(Plan("map", (level,)), clutter=clutter, seed=seed)
    scene.storeys[0].mirrors += [mirror] if mirror else []
    walk = walk_through(scene, stops, ROBOT if isinstance(sensor, Laser) else HAND_HELD, seed)
    device = Device("robot", "walk", Settings())
    events = SimulatedDevice(scene, walk, sensor, seed=seed).events()
    scans = [scan for event in events for scan in device.feed(event)] + device.finish()
    reports = [device.extract(scan) for scan in scans]
    return [PlacedScan(report, report.pose, report.floor_z) for report in reports]
