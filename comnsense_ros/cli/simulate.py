"""Make up a furnished building and walks through it.

Writes one ROS 2 bag a device, and the true plan as truth.json.
"""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from comnsense_ros.cli.options import say
from comnsense_ros.core.errors import SettingsError

if TYPE_CHECKING:
    from comnsense_ros.core.model.plan import Plan

N = TypeVar("N", int, float)
_SHAPE_OPTIONS = ("building", "rooms", "storeys", "bend")


def _between(low: N, high: N) -> Callable[[str], N]:
    def number(text: str) -> N:
        if not low <= (value := type(low)(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low} and {high}")
        return value

    return number


def _image_size(text: str) -> tuple[int, int]:
    sides = text.lower().split("x")
    if len(sides) != 2 or not all(side.isdecimal() for side in sides):
        raise argparse.ArgumentTypeError(f"{text} is not a size such as 128x96")
    width, height = map(_between(16, 2048), sides)
    return width, height


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="Must hold no simulation."
    )
    parser.add_argument("--seed", type=_between(0, 2**31 - 1), default=0, metavar="N")

    add = parser.add_argument_group("building").add_argument
    add("--plan", type=Path, metavar="FILE", help="Furnish this plan.json's spaces and doors.")
    add("--building", type=Path, metavar="FILE", help="Draw rooms from this file's grammar.")
    add("--rooms", type=_between(1, 1000), metavar="N", help="On each storey (8).")
    add("--storeys", type=_between(1, 20), metavar="N", help="Joined by stairs (1).")
    add("--bend", type=_between(0.0, 90.0), metavar="DEGREES", help="Between two wings (0).")
    add("--clutter", type=_between(0.0, 5.0), default=1.0, metavar="X", help="Furniture (1).")
    add("--untidy", action="store_true", help="Alcoves, open fronts, mirrors, awkward furniture.")
    add("--ceiling", type=_between(2.3, 10.0), default=2.7, metavar="M", help="Its height (2.7).")

    add = parser.add_argument_group("walks").add_argument
    add(
        "--devices", type=_between(1, 200), default=2, metavar="N", help="They share the rooms (2)."
    )
    add("--visited", type=_between(0.0, 1.0), default=1.0, metavar="SHARE", help="Of rooms (1).")
    add("--overlap", type=_between(0, 100), metavar="N", help="Rooms that two devices both visit.")
    add("--looking-down", action="store_true", help="The upper walls are seldom seen.")
    add("--own-origins", action="store_true", help="Later devices call their own start the origin.")
    add("--wander", type=_between(0.0, 1.0), default=0.01, metavar="M", help="Of poses (0.01).")
    add("--drift", type=_between(0.0, 0.2), default=0.0, metavar="SHARE", help="Of distance (0).")
    add("--no-poses", action="store_true", help="Record no poses at all.")

    add = parser.add_argument_group("sensor").add_argument
    add(
        "--sensor",
        choices=("depth", "laser", "lidar"),
        default="depth",
        help="Lasers ride on a robot.",
    )
    add("--size", type=_image_size, default=(80, 60), metavar="WxH", help="Of images (80x60).")
    add(
        "--rate",
        type=_between(0.1, 60.0),
        metavar="HZ",
        help="Of readings (2, 5 or 10, by sensor).",
    )
    add("--compressed", action="store_true", help="Write depth as compressedDepth.")


def execute(arguments: argparse.Namespace) -> None:
    from dataclasses import replace

    from comnsense_ros.evaluation.sensors import DepthCamera, Laser, Lidar, Sensor
    from comnsense_ros.evaluation.simulation import simulate
    from comnsense_ros.evaluation.tracking import Tracking
    from comnsense_ros.evaluation.walks import LOOKING_DOWN

    sensors: dict[str, Sensor] = {"laser": Laser(), "lidar": Lidar()}
    sensor = sensors.get(arguments.sensor) or DepthCamera(*arguments.size)
    if arguments.sensor in sensors and arguments.looking_down:
        raise SettingsError("--looking-down is for a depth camera; leave it out with a laser")
    plan = _plan(arguments)
    try:
        simulation = simulate(
            plan,
            devices=arguments.devices,
            visited=arguments.visited,
            overlap=int(arguments.own_origins) if arguments.overlap is None else arguments.overlap,
            sensor=replace(sensor, rate=arguments.rate or sensor.rate),
            gait=LOOKING_DOWN if arguments.looking_down else None,
            tracking=Tracking(
                arguments.wander, arguments.drift, is_recorded=not arguments.no_poses
            ),
            own_origins=arguments.own_origins,
            clutter=arguments.clutter,
            untidy=arguments.untidy,
            ceiling=arguments.ceiling,
            seed=arguments.seed,
        )
    except SettingsError as error:
        raise SettingsError(f"{arguments.plan or 'simulate'}: {error}") from error
    simulation.write(arguments.output, arguments.compressed, say)


def _plan(arguments: argparse.Namespace) -> Plan:
    from comnsense_ros.evaluation.layout import OFFICE, plan_from_grammar
    from comnsense_ros.export.plan_json import read_plan
    from comnsense_ros.grammar.building_file import load_building

    if arguments.plan:
        if given := [name for name in _SHAPE_OPTIONS if getattr(arguments, name) is not None]:
            raise SettingsError(f"--plan and --{given[0]} both shape the building; give only one")
        return read_plan(arguments.plan)
    return plan_from_grammar(
        load_building(arguments.building).grammar if arguments.building else OFFICE,
        arguments.rooms or 8,
        storeys=arguments.storeys or 1,
        bend=math.radians(arguments.bend or 0.0),
        seed=arguments.seed,
    )
