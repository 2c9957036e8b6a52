"""A live device's loops, loaded before it takes data.

Any that are not on disk compile in a child. The compiler would otherwise hold up the callbacks
that receive sensor data, and keep its memory for good.
"""

from __future__ import annotations

from contextlib import closing

from comnsense_ros.core.children import Child
from comnsense_ros.device.warm_up import warm_up
from comnsense_ros.nodes.runtime.base import POLL, StageNode

_COMPILE = f"from {warm_up.__module__} import warm_up; warm_up()"


class _NotOnDiskError(Exception):
    pass


def load_loops(node: StageNode) -> None:
    """It returns early if the process should end."""
    from numba.core import event  # not before the node listens, for it takes a while

    class Refusal(event.Listener):  # type: ignore[misc]
        def on_start(self, _event: object) -> None:
            raise _NotOnDiskError

        def on_end(self, _event: object) -> None:
            pass

    try:
        with event.install_listener("numba:compile", Refusal()):
            warm_up()
    except _NotOnDiskError:
        node.note("compiling the loops, once; sensor data waits on disk meanwhile")
        with closing(Child(["-c", _COMPILE])) as compiler:
            while compiler.status(POLL) is None:
                if node.lifetime.ended.is_set():
                    return
        warm_up()
