"""Nodes as forks of one process. Imports would otherwise cost half of a run's CPU time."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Iterable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from setproctitle import setproctitle

from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.recordings.bags.bag_recording import BagRecording

OPENED_BAGS: dict[Path, BagRecording] = {}
"""A replayer that is forked from this process need not look through its bag again."""


def load_once(nodes: Iterable[NodeSpec]) -> None:
    """Load what the nodes would each load. It starts no thread and no DDS participant."""
    os.environ["RCUTILS_CONSOLE_OUTPUT_FORMAT"] = "{severity} {message}"
    for executable in "runtime.process", *(node.executable for node in nodes):
        importlib.import_module(f"comnsense_ros.nodes.{executable}")
    gc.freeze()  # or each fork would scan, and so copy, all of it


def become_node(arguments: Sequence[str], output: int, leash: Connection) -> None:
    """In a fork, it runs the node as `python ARGUMENTS` would, and then ends the process."""
    from comnsense_ros.nodes.runtime.process import main

    os.setsid()  # Ctrl-C is for the supervisor, which ends the nodes
    for stream in sys.stdout, sys.stderr:
        os.dup2(output, stream.fileno())
    setproctitle(" ".join(["python", *arguments[:3]]))
    sys.argv = list(arguments[1:])
    raise SystemExit(main(leash=leash))
