"""Make a floor plan from bags, through the ROS 2 graph.

Each node is a process and each bag a device. The first bag gives the plan its frame. The graph is
reachable from this host only.
"""

from __future__ import annotations

import argparse
import importlib.util
import shutil
import signal
import sys
from pathlib import Path

from comnsense_ros.cli.options import add_survey_arguments, changes_from, printable, say
from comnsense_ros.core.errors import ComnsenseError, SettingsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bags", nargs="+", type=Path, metavar="BAG", help="A ROS 1 or ROS 2 bag.")
    parser.add_argument(
        "--rate",
        type=float,
        default=0.0,
        help="Replay at this many times real time. Default: as fast as possible, without loss.",
    )
    parser.add_argument(
        "--record", action="store_true", help="Save the graph's outputs as DIR/graph.mcap."
    )
    parser.add_argument(
        "--domain",
        type=int,
        metavar="ID",
        help="The ROS domain, to watch the graph with other tools. Default: an unused one.",
    )
    add_survey_arguments(parser)


class Terminal:
    """Messages scroll past above a status that is redrawn in place. A log gets messages alone."""

    def __init__(self) -> None:
        self._status: list[str] = []

    def say(self, line: str) -> None:
        status = self._status
        self.show([])
        say(line)
        self.show(status)

    def show(self, status: list[str]) -> None:
        if sys.stderr.isatty():
            columns, rows = shutil.get_terminal_size()
            erase = f"\r\x1b[{len(self._status)}A\x1b[J" if self._status else ""
            self._status = status[-max(rows - 1, 1) :]
            lines = (printable(line)[: columns - 1] + "\n" for line in self._status)
            print(erase, *lines, sep="", end="", file=sys.stderr, flush=True)


def execute(arguments: argparse.Namespace) -> None:
    settings = changes_from(arguments)
    if not 0 <= arguments.rate <= 1000:
        raise SettingsError(f"--rate is {arguments.rate:g}; give a number from 0 to 1000")
    if not 0 <= (arguments.domain or 0) <= 232:
        raise SettingsError(f"--domain is {arguments.domain}; give a number from 0 to 232")
    if not all(map(importlib.util.find_spec, ("rclpy", "comnsense_ros.msg"))):
        raise ComnsenseError(
            "this installation has no ROS 2 graph; use `comnsense map`, which gives the same plan, "
            "or build with colcon (docs/installation.md)"
        )

    from comnsense_ros.nodes.runtime.graph import Server
    from comnsense_ros.nodes.runtime.pipeline import run_pipeline
    from comnsense_ros.nodes.runtime.supervisor import NodeDiedError

    for number in signal.SIGINT, signal.SIGTERM:  # a script's background job inherits none
        signal.signal(number, signal.default_int_handler)
    server = Server(arguments.output, arguments.building, arguments.fresh, arguments.record)
    terminal = Terminal()
    try:
        run_pipeline(arguments.bags, server, settings, arguments.rate, arguments.domain, terminal)
    except NodeDiedError as error:
        for line in error.output:
            terminal.say(line)
        raise
    finally:
        terminal.show([])
