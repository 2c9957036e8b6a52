"""Nodes as forks of one process. Imports would otherwise cost half of a run's CPU time."""

from __future__ import annotations

import ctypes
import gc
import importlib
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.recordings.bags.bag_recording import BagRecording

OPENED_BAGS: dict[Path, BagRecording] = {}
"""A replayer that is forked from this process need not look through its bag again."""

_ARGUMENTS_START = 45  # in /proc/self/stat, counted from the field after the name


def load_once(nodes: Iterable[NodeSpec]) -> None:
    """It loads what the nodes would each load. It starts no thread and no DDS participant."""
    from comnsense_ros.device.warm_up import warm_up

    os.environ["RCUTILS_CONSOLE_OUTPUT_FORMAT"] = "{severity} {message}"
    for executable in "runtime.process", *(node.executable for node in nodes):
        importlib.import_module(f"comnsense_ros.nodes.{executable}")
    warm_up()
    gc.freeze()  # or each fork would scan, and so copy, all of it


def become_node(arguments: Sequence[str], output: int, leash: Connection) -> None:
    """In a fork, it runs the node as `python ARGUMENTS` would, and then ends the process."""
    from comnsense_ros.nodes.runtime.process import main

    os.setsid()  # Ctrl-C is for the supervisor, which ends the nodes
    for stream in sys.stdout, sys.stderr:
        os.dup2(output, stream.fileno())
    _show_in_process_lists(["python", *arguments[:3]])
    sys.argv = list(arguments[1:])
    raise SystemExit(main(leash=leash))


def _show_in_process_lists(words: Sequence[str]) -> None:
    """Linux shows the memory that held the parent's arguments, so as many words go there as fit."""
    with suppress(OSError):
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        start, end = map(int, fields[_ARGUMENTS_START : _ARGUMENTS_START + 2])
        room = end - start
        title = "\0".join(words).encode()[1 - room :]
        ctypes.memmove(start, title.ljust(room, b"\0"), room)
