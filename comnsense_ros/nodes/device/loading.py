"""Compiling a live device's missing loops before it takes data, which waits on disk meanwhile."""

from __future__ import annotations

from contextlib import closing

from comnsense_ros.core.children import Child
from comnsense_ros.core.compiled import find_extension, modules_with_loops
from comnsense_ros.nodes.runtime.base import POLL, StageNode


def compile_missing_loops(node: StageNode) -> None:
    """Compile in a child process, and return early if this one should end."""
    modules = (one for one in modules_with_loops("device") if ".clouds." not in one)
    if missing := [one for one in modules if not find_extension(one)]:
        node.note("compiling the loops, once; sensor data waits on disk meanwhile")
        with closing(Child(["-m", "comnsense_ros.core.machine_code", *missing])) as compiler:
            while compiler.status(POLL) is None and not node.lifetime.ended.is_set():
                pass
