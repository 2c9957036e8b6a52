"""The graph's processes where there is no `ros2 launch`. None outlives the supervisor."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.nodes.runtime.lifetime import ABANDON, USER_ERROR

_GRACE = 10.0  # s for a node to end by itself
_LINES_KEPT = 40


class NodeDiedError(ComnsenseError):
    """Through no fault of the inputs. `output` is the end of what it wrote."""

    def __init__(self, message: str, output: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.output = output


class LogLine(NamedTuple):
    node: NodeSpec
    is_warning: bool
    text: str


def command(node: NodeSpec, parameter_file: Path, *flags: str) -> list[str]:
    """Starts the node, once its parameters are written to the file."""
    parameters = {"/**": {"ros__parameters": dict(node.parameters)}}
    # JSON is YAML with every text quoted, so that a device called 007 stays text.
    parameter_file.write_text(json.dumps(parameters, ensure_ascii=False), encoding="utf-8")
    ros = ["-r", f"__ns:={node.namespace}", "--params-file", str(parameter_file)]
    ros += ["--disable-external-lib-logs"]
    return [
        sys.executable,
        "-m",
        "comnsense_ros.nodes",
        node.executable,
        *flags,
        "--ros-args",
        *ros,
    ]


class _Child:
    def __init__(self, node: NodeSpec, parameter_file: Path, log: queue.SimpleQueue[LogLine]):
        self.node = node
        self.output: list[str] = []
        self.process = subprocess.Popen(
            command(node, parameter_file, "--supervised"),
            cwd=Path(__file__).parents[3],  # so that -m finds this very package
            env=os.environ | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{severity} {message}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is the supervisor's to pass on
        )
        self.reader = threading.Thread(target=self._read, args=(log,), daemon=True)
        self.reader.start()

    def _read(self, log: queue.SimpleQueue[LogLine]) -> None:
        assert self.process.stdout
        with self.process.stdout:
            for raw in self.process.stdout:
                line = raw.decode(errors="replace").rstrip()
                severity, _, text = line.partition(" ")
                if severity in ("INFO", "WARN", "ERROR"):
                    log.put(LogLine(self.node, severity != "INFO", text))
                elif line:
                    self.output = [*self.output[-_LINES_KEPT:], line]

    def failure(self) -> ComnsenseError:
        self.reader.join()
        status = self.process.returncode
        if status == USER_ERROR and self.output:
            return ComnsenseError(self.output[-1])
        number = -status if status < 0 else status - 128
        killed = number in signal.valid_signals()
        cause = f"by signal {number}, {signal.strsignal(number)}" if killed else f"status {status}"
        return NodeDiedError(
            f"the node {self.node.label} died ({cause}); "
            "the same command will complete the survey from what is stored",
            self.output,
        )


class Supervisor:
    """Runs the nodes for as long as its `with` block. The graph is done when the first one is."""

    def __init__(self, nodes: Sequence[NodeSpec], scratch: Path) -> None:
        self._nodes, self._scratch = nodes, scratch
        self._children: list[_Child] = []
        self._log: queue.SimpleQueue[LogLine] = queue.SimpleQueue()

    def __enter__(self) -> Supervisor:
        for number, node in enumerate(self._nodes):
            self._children.append(_Child(node, self._scratch / f"{number}.yaml", self._log))
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        abandon = isinstance(error, ComnsenseError) and not isinstance(error, NodeDiedError)
        try:
            for child in self._children:
                assert child.process.stdin
                with contextlib.suppress(BrokenPipeError), child.process.stdin as leash:
                    leash.write(ABANDON * abandon)
            deadline = time.monotonic() + _GRACE
            for child in self._children:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.process.wait(max(deadline - time.monotonic(), 0))
        finally:
            for child in self._children:
                child.process.kill()
                child.process.wait()
                child.reader.join()
        for child in self._children:
            if error is None and child.process.returncode == USER_ERROR:
                raise child.failure()

    def is_done(self) -> bool:
        """Raises if a node has ended in any other way."""
        if self._children[0].process.poll() == 0:
            return True
        for child in self._children:
            if child.process.poll() is not None:
                raise child.failure()
        return False

    def log(self) -> Iterator[LogLine]:
        while not self._log.empty():
            yield self._log.get()
