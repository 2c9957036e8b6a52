"""A device's memory with 640x480 depth at 30 Hz, while it may run only a quarter of the time."""

from __future__ import annotations

import signal
import threading
import time
from pathlib import Path

from support.graph import Graph, Process

from benchmarks.graph.camera import RATE, Rig
from benchmarks.graph.usage import Figures, megabytes

MINUTES, SPEED_UP = 6, 3
RUNNING, STOPPED = 0.005, 0.015  # s


def _starve(node: Process, done: threading.Event) -> None:
    while not done.wait(RUNNING):
        node.send_signal(signal.SIGSTOP)
        time.sleep(STOPPED)
        node.send_signal(signal.SIGCONT)


def measure(scratch: Path) -> Figures:
    with Graph(scratch) as graph:
        rig, done = Rig(graph, scratch), threading.Event()
        extractor = rig.nodes["wall_extractor"]
        stream = rig.stream(60 * MINUTES)
        next(stream)
        rig.probe.until(lambda: rig.count("frames"))  # until then, frames would wait on disk
        threading.Thread(target=_starve, args=(extractor, done)).start()
        graph.callback(done.set)
        backlog, began = 0, time.monotonic()
        for sent in stream:
            rig.wait_until(began + sent / RATE / SPEED_UP)
            backlog = max(backlog, rig.count("backlog_bytes"))
        done.set()
        rig.probe.spin(5.0)
        yield "frames", f"{sent} sent at {SPEED_UP} times real time"
        yield "dropped", f"{rig.count('frames_dropped')}, leaving {rig.count('scans')} scans"
        yield "largest backlog", f"{backlog / 1e6:.0f} MB"
        yield "the extractor's peak", f"{megabytes(extractor.pid):.0f} MB"
