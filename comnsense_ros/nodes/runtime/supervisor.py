"""The graph's processes where there is no `ros2 launch`. None outlives the supervisor."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from comnsense_ros.core.children import Child
from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.runtime.forking import become_node, load_once
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.nodes.runtime.lifetime import USER_ERROR

_GRACE = 10.0  # s for a node to end by itself
_LINES_KEPT = 40


class NodeDiedError(ComnsenseError):
    """A node ended through no fault of the inputs. `output` is the end of what it wrote."""

    def __init__(self, message: str, output: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.output = output


class LogLine(NamedTuple):
    node: NodeSpec
    is_warning: bool
    text: str


def python_arguments(node: NodeSpec, parameter_file: Path, *flags: str) -> list[str]:
    """Write the node's parameters to the file, and give the arguments that start it."""
    parameters = {"/**": {"ros__parameters": dict(node.parameters)}}
    # JSON is YAML with every text quoted, so that a device called 007 stays text.
    parameter_file.write_text(json.dumps(parameters, ensure_ascii=False), encoding="utf-8")
    ros = ["-r", f"__ns:={node.namespace}", "--params-file", str(parameter_file)]
    ros += ["--disable-external-lib-logs"]
    return ["-m", "comnsense_ros.nodes", node.executable, *flags, "--ros-args", *ros]


class _NodeChild(Child):
    def __init__(
        self,
        node: NodeSpec,
        parameter_file: Path,
        log: queue.SimpleQueue[LogLine],
        siblings: Sequence[_NodeChild],
    ) -> None:
        self.node = node
        self.output: list[str] = []
        arguments = python_arguments(node, parameter_file)
        read_end, write_end = os.pipe()

        def run(leash: Connection) -> None:
            for child in *siblings, self:  # each leash must close when the supervisor ends
                child.leash.close()
            become_node(arguments, write_end, leash)

        super().__init__(run)
        os.close(write_end)
        self.reader = threading.Thread(target=self._read, args=(read_end, log), daemon=True)

    def _read(self, read_end: int, log: queue.SimpleQueue[LogLine]) -> None:
        with os.fdopen(read_end, "rb") as output:
            for raw in output:
                line = raw.decode(errors="replace").rstrip()
                severity, _, text = line.partition(" ")
                if severity in ("INFO", "WARN", "ERROR"):
                    log.put(LogLine(self.node, severity != "INFO", text))
                elif line:
                    self.output = [*self.output[-_LINES_KEPT:], line]

    def failure(self) -> ComnsenseError:
        self.reader.join()
        if self.status() == USER_ERROR and self.output:
            return ComnsenseError(self.output[-1])
        return NodeDiedError(
            f"the node {self.node.label} died ({self.cause_of_death()}); "
            "the same command will complete the survey from what is stored",
            self.output,
        )


class Supervisor:
    """Runs the nodes for as long as its `with` block. The graph is done when the first one is."""

    def __init__(self, nodes: Sequence[NodeSpec], scratch: Path) -> None:
        self._nodes, self._scratch = nodes, scratch
        self._children: list[_NodeChild] = []
        self._log: queue.SimpleQueue[LogLine] = queue.SimpleQueue()

    def __enter__(self) -> Supervisor:
        load_once(self._nodes)
        for number, node in enumerate(self._nodes):
            file = self._scratch / f"{number}.yaml"
            self._children.append(_NodeChild(node, file, self._log, self._children))
        for child in self._children:  # only now, since a process with threads must not fork
            child.reader.start()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        abandon = isinstance(error, ComnsenseError) and not isinstance(error, NodeDiedError)
        try:
            for child in self._children:
                with contextlib.suppress(ConnectionError):
                    child.leash.send(abandon)
            deadline = time.monotonic() + _GRACE
            for child in self._children:
                child.status(max(deadline - time.monotonic(), 0))
        finally:
            for child in self._children:
                child.close()
                child.reader.join()
        for child in self._children:
            if error is None and child.status() == USER_ERROR:
                raise child.failure()

    def is_done(self) -> bool:
        """Whether the first node has finished. It raises if a node has ended in any other way."""
        if self._children[0].status() == 0:
            return True
        for child in self._children:
            if child.status() is not None:
                raise child.failure()
        return False

    def log(self) -> Iterator[LogLine]:
        while not self._log.empty():
            yield self._log.get()
