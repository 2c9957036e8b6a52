"""The three stages from a trace to a hypothesis. All of them work in the device's frame."""

from __future__ import annotations

import zlib

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import (
    Building,
    Hypothesis,
    Inference,
    InferredRule,
    ReferenceLine,
)
from comnsense_ros.core.model.trace import Motion, ScanKey, Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.grammar.chain import MarkovChain, room_widths
from comnsense_ros.grammar.footprints import Footprints
from comnsense_ros.grammar.hypothesis import derive_partitions
from comnsense_ros.grammar.lines import line_coordinates, plan_coordinates
from comnsense_ros.motion.visits import analyse

REACH = 4.0  # m from a trace within which walls are hypothesised
SHORTEST_WALL = 0.5  # m
MAX_RECORDINGS = 4096  # whose last scans are remembered


def segment_trace(trace: Trace, building: Building, settings: Settings) -> Motion:
    largest_room = max([settings.motion.max_room_size, *room_widths(building.grammar)])
    return analyse(trace, building.reference_lines, largest_room, settings.motion)


class RuleInference:
    """Remembers each recording's last footprints, since visits and units straddle scans."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.grammar
        self._footprints: dict[str, Footprints] = {}

    def infer(self, motion: Motion, building: Building) -> Inference:
        footprints, chain = self._recall(motion.key), MarkovChain.of(building.grammar)
        rules: list[InferredRule] = []
        for visit in motion.visits:
            if rule := footprints.add(visit.outline, building.reference_lines, chain):
                low, high = rule.span
                rules = [
                    earlier
                    for earlier in rules
                    if earlier.line != rule.line or earlier.span[1] < low or earlier.span[0] > high
                ] + [rule]
        return Inference(motion, tuple(rules))

    def _recall(self, key: ScanKey) -> Footprints:
        footprints = self._footprints.pop(key.recording, None)
        if footprints is None or key.scan == 0:
            footprints = Footprints(self._settings)
        self._footprints[key.recording] = footprints
        if len(self._footprints) > MAX_RECORDINGS:
            del self._footprints[next(iter(self._footprints))]
        return footprints


def _row_walls(
    line: ReferenceLine,
    path: Floats,
    inference: Inference,
    chain: MarkovChain,
    rng: np.random.Generator,
) -> Floats:
    """The row's front wall, and its back wall and partitions beside the rooms that were entered."""
    along, behind = line_coordinates(path, line).T
    low, high = max(along.min() - REACH, 0.0), min(along.max() + REACH, line.length)
    if high - low < SHORTEST_WALL or behind.max() < -REACH or behind.min() > line.depth:
        return np.empty((0, 2, 2))
    walls = [[(low, 0.0), (high, 0.0)]]
    if rules := [rule for rule in inference.rules if rule.line == line]:
        first, last = min(rule.span[0] for rule in rules), max(rule.span[1] for rule in rules)
        low, high = max(first - REACH, 0.0), min(last + REACH, line.length)
        walls.append([(low, line.depth), (high, line.depth)])
        partitions = derive_partitions(chain, line, rules, (low, high), rng)
        walls += [[(at, 0.0), (at, line.depth)] for at in partitions if low <= at <= high]
    return plan_coordinates(walls, line)


def hypothesise(inference: Inference, building: Building, settings: Settings) -> Hypothesis:
    motion, chain = inference.motion, MarkovChain.of(building.grammar)
    seed = (settings.grammar.seed, zlib.crc32(motion.key.recording.encode()), motion.key.scan)
    rng = np.random.default_rng(seed)
    parts = [segment.ends for segment in motion.segments] + [v.outline for v in motion.visits]
    lines = building.reference_lines if parts else ()
    rows = [_row_walls(line, np.concatenate(parts), inference, chain, rng) for line in lines]
    return Hypothesis(motion.key, np.concatenate([np.empty((0, 2, 2)), *rows]))
