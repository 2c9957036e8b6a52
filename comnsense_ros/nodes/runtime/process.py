"""One node as a process: callbacks run on one thread, and the node's `work` on the main one."""

from __future__ import annotations

import argparse
import importlib
import os
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.runtime.access import access_of
from comnsense_ros.nodes.runtime.graph import ROLES
from comnsense_ros.nodes.runtime.lifetime import USER_ERROR, Lifetime
from comnsense_ros.nodes.runtime.loopback_guard import require_loopback
from comnsense_ros.nodes.runtime.network import reachable_from


def _parse(executable: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    if executable:
        parser.set_defaults(executable=executable)
    else:
        parser.add_argument("executable", choices=ROLES)
    parser.add_argument("--network", action="store_true", help="Work with other hosts.")
    parser.add_argument(
        "--remote-topics", action="store_true", help="Let other hosts reach a device's own topics."
    )
    parser.add_argument("--replay", action="store_true", help="A bag_replayer feeds the device.")
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, help="As for any ROS node.")
    return parser.parse_known_args()[0]


def _follow_supervisor(leash: Connection, lifetime: Lifetime) -> None:
    with suppress(EOFError, ConnectionError):
        lifetime.abandoned = leash.recv()
    lifetime.ended.set()


def _spin(executor: Any, lifetime: Lifetime, done: threading.Event) -> None:
    try:
        while not done.is_set():
            executor.spin_once()
    except BaseException as error:
        lifetime.fail(error)


def _run(executable: str, lifetime: Lifetime) -> None:
    role, access = ROLES[executable], lifetime.access
    with ExitStack() as stack:
        with reachable_from(access.is_open, role.shared_memory_mb, access.only_answers):
            import rclpy  # this loads the middleware that the environment names
            from rclpy.executors import SingleThreadedExecutor
            from rclpy.signals import SignalHandlerOptions

            module = importlib.import_module(f"comnsense_ros.nodes.{executable}")
            stack.callback(rclpy.try_shutdown)
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = getattr(module, executable.title().replace("_", ""))(lifetime)
        if not access.is_open:
            require_loopback(node.context.get_domain_id())
        executor, done = SingleThreadedExecutor(), threading.Event()
        executor.add_node(node)
        spinner = threading.Thread(target=_spin, args=(executor, lifetime, done), daemon=True)
        spinner.start()
        try:
            node.work()
        finally:
            done.set()
            executor.create_task(lambda: None)  # a bare wake-up would not end spin_once
            spinner.join()
            node.close()
            node.destroy_node()
    if lifetime.failure:
        raise lifetime.failure


def main(executable: str | None = None, leash: Connection | None = None) -> int:
    """A node with a leash ends when its supervisor says so, or has gone."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.setswitchinterval(0.001)  # callbacks take the interpreter's lock many times a message
    arguments = _parse(executable)
    role = ROLES[arguments.executable]
    access = access_of(role, arguments.network, arguments.remote_topics, arguments.replay)
    lifetime = Lifetime(access)
    signals: list[int] = []

    def on_signal(number: int, _frame: object) -> None:
        signals.append(number)
        threading.Thread(target=lifetime.ended.set).start()  # this thread may hold the event's lock

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, on_signal)
    if leash:
        threading.Thread(target=_follow_supervisor, args=(leash, lifetime), daemon=True).start()
    try:
        _run(arguments.executable, lifetime)
    except ComnsenseError as error:
        print(str(error).replace("\n", " "), file=sys.stderr)
        return USER_ERROR
    finally:
        for number in signal.SIGINT, signal.SIGTERM:  # Python drops its handlers as it exits
            signal.signal(number, signal.SIG_IGN)
    return 128 + signals[0] if signals and leash else 0
