"""Bags through the whole graph, from start to results."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from comnsense_ros.core.children import scratch_folder
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import dump_settings, override
from comnsense_ros.nodes.runtime.bag_inputs import open_bags
from comnsense_ros.nodes.runtime.graph import Bag, NodeSpec, Server, pipeline_nodes
from comnsense_ros.nodes.runtime.network import choose_local_middleware, private_domain
from comnsense_ros.nodes.runtime.supervisor import NodeDiedError, Supervisor

_LONGEST_STALL = 300.0  # s with no frame, scan or report anywhere, at real time or faster


class Display(Protocol):
    def say(self, line: str) -> None: ...

    def show(self, status: list[str]) -> None: ...


def run_pipeline(
    paths: Sequence[Path],
    server: Server,
    given: Mapping[str, Value],
    rate: float,
    domain: int | None,
    display: Display,
) -> None:
    choose_local_middleware()
    notes: list[str] = []
    settings, bags = open_bags(paths, server, given, notes.append)
    nodes = pipeline_nodes("/", bags, server, settings, rate)
    with (
        private_domain() if domain is None else nullcontext(domain) as chosen,
        scratch_folder() as scratch,
    ):
        os.environ["ROS_DOMAIN_ID"] = str(chosen)
        file = scratch / "settings.yaml"
        file.write_text(dump_settings(override(Settings(), given), given), encoding="utf-8")
        nodes = [replace(n, parameters={**n.parameters, "settings_file": str(file)}) for n in nodes]
        with Supervisor(nodes, scratch) as supervisor:
            _follow(supervisor, bags, rate, display, notes)
        _pass_on(supervisor, display, notes)
    display.show([])
    for line in notes:
        display.say(line)


def _pass_on(supervisor: Supervisor, display: Display, notes: list[str]) -> None:
    """Pass on the nodes' output. Notes wait for success, so that a failure is one line."""
    for node, is_warning, text in supervisor.log():
        (display.say if is_warning else notes.append)(_attributed(node, text))


def _attributed(node: NodeSpec, text: str) -> str:
    return f"{node.device}: {text}" if node.device else text


def _follow(
    supervisor: Supervisor, bags: list[Bag], rate: float, display: Display, notes: list[str]
) -> None:
    from comnsense_ros.nodes.display.status_display import watching

    patience = _LONGEST_STALL / min(rate or 1.0, 1.0)
    shown, changed_at = [""], time.monotonic()
    with watching([bag.device for bag in bags]) as status:
        while not supervisor.is_done():
            status.wait(0.1)
            _pass_on(supervisor, display, notes)
            if (lines := status.lines()) != shown:
                shown, changed_at = lines, time.monotonic()
                display.show(lines)
            elif time.monotonic() > changed_at + patience:
                suspect = "map_aggregator" if status.is_replayed else "a device's nodes"
                raise NodeDiedError(f"{suspect} made no progress in {patience:.0f} s", lines)
