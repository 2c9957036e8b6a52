"""Real nodes as processes in a ROS domain of their own, and a node to talk to them."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.publisher import PublisherEventCallbacks
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import SubscriptionEventCallbacks

import comnsense_ros
from comnsense_ros.nodes.interfaces import qos
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.nodes.runtime.network import private_domain, reachable_from
from comnsense_ros.nodes.runtime.supervisor import python_arguments

PACKAGE_PARENT = Path(comnsense_ros.__file__).parents[1]
DEMO = Path(__file__).parents[2] / "rosbags"
DEMO_BAGS = sorted(file.parent for file in DEMO.glob("*/metadata.yaml"))
COMNSENSE = [sys.executable, "-m", "comnsense_ros.cli"]
LONG = bool(os.environ.get("COMNSENSE_LONG_FAULTS"))
PATIENCE = 240  # s; it only bounds a failure, so it allows for a very busy machine


def comnsense(*arguments):
    return subprocess.run(
        [*COMNSENSE, *map(str, arguments)],
        cwd=PACKAGE_PARENT,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )


def until(holds, pause=time.sleep):
    deadline = time.monotonic() + PATIENCE
    while not (result := holds()):
        assert time.monotonic() < deadline, "waited in vain"
        pause(0.05)
    return result


def stored_reports(folder):
    """The encoded reports in a survey, which may be in use."""
    if not (folder / "survey.db").exists():
        return []
    with closing(sqlite3.connect(folder / "survey.db")) as database:
        if not database.execute("SELECT * FROM sqlite_master WHERE name = 'reports'").fetchall():
            return []
        return sorted(data for (data,) in database.execute("SELECT data FROM reports"))


class Process(subprocess.Popen):
    def __init__(self, arguments, log, **environment):
        self._log = log
        with log.open("wb") as file:
            super().__init__(
                list(map(str, arguments)),
                cwd=PACKAGE_PARENT,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
            )

    @property
    def output(self):
        return self._log.read_text()

    def says(self, text):
        until(lambda: text in self.output or self.poll() is not None)
        assert text in self.output, self.output

    def ends(self):
        return self.wait(PATIENCE)

    def interrupt(self):
        self.send_signal(signal.SIGINT)
        return self.ends()

    def crash(self):
        self.kill()
        self.wait()

    def end_anyhow(self):
        self.send_signal(signal.SIGINT)
        try:
            self.wait(20)
        except subprocess.TimeoutExpired:
            self.crash()


class Graph(ExitStack):
    def __init__(self, scratch):
        super().__init__()
        self.domain = self.enter_context(private_domain())
        self._scratch, self._started = scratch, 0

    def spawn(self, arguments, **environment):
        self._started += 1
        environment |= {"ROS_DOMAIN_ID": str(self.domain), "ROS_HOME": str(self._scratch / "ros")}
        process = Process(arguments, self._scratch / f"{self._started}.log", **environment)
        self.callback(process.end_anyhow)
        return process

    def start(
        self, node, parameters=(), *, remap=(), host=None, network=False, flags=(), **environment
    ):
        """`node` is a NodeSpec, or an executable for the root namespace."""
        node = NodeSpec(node, "/") if isinstance(node, str) else node
        node = replace(node, parameters={**node.parameters, **dict(parameters)})
        file = self._scratch / f"{self._started + 1}.yaml"
        arguments = [
            sys.executable,
            *python_arguments(node, file, *["--network"] * network, *flags),
        ]
        arguments += [word for rule in remap for word in ("-r", rule)]
        return self.spawn([*(host.prefix if host else ()), *arguments], **environment)

    def probe(self):
        return self.enter_context(closing(Probe(self.domain)))


class Probe:
    def __init__(self, domain):
        self._context = rclpy.Context()
        with mock.patch.dict(os.environ), reachable_from(network=False, shared_memory_mb=16):
            rclpy.init(
                args=["--ros-args", "--disable-external-lib-logs"],
                context=self._context,
                domain_id=domain,
                signal_handler_options=SignalHandlerOptions.NO,
            )
            self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def publisher(self, message_type, topic, profile):
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self.node.create_publisher(message_type, topic, profile, event_callbacks=quiet)

    def listen(self, message_type, topic, take, profile):
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.node.create_subscription(
            message_type, topic, take, profile, event_callbacks=quiet
        )

    def collect(self, message_type, topic, profile=qos.LATCHED_QUEUE):
        messages = []
        self.listen(message_type, topic, messages.append, profile)
        return messages

    def until(self, holds):
        return until(holds, self._executor.spin_once)

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def call(self, service_type, name, **request):
        client = self.node.create_client(service_type, name)
        self.until(client.service_is_ready)
        answer = client.call_async(service_type.Request(**request))
        self.until(answer.done)
        return answer.result()

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
