"""The paper's two figures for our motion analysis: room segments found, and rules inferred.

As in the paper, the grammar and the reference lines are known beforehand.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import shapely

from benchmarks.sets import DataSet
from comnsense_ros.core.model.frames import Event
from comnsense_ros.core.model.grammar import Building, Grammar, Rule
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.surfels import Tile
from comnsense_ros.core.model.trace import Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.device.stage import Device
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.grammar.chain import room_widths
from comnsense_ros.grammar.lines import plan_coordinates
from comnsense_ros.motion.segmentation import resample, split_at_turns
from comnsense_ros.recordings import open_recording
from comnsense_ros.server.completion.stage import learn_building, rows_of
from comnsense_ros.server.hypotheses.stages import RuleInference, segment_trace

# The paper names rooms of 2.4 m and 9.7 m; these are the multiples between them.
MODULAR = Grammar(
    (
        Rule("a", (2.4,), 0.5),
        Rule("b", (4.8,), 0.3),
        Rule("c", (7.2,), 0.15),
        Rule("d", (9.6,), 0.05),
    )
)
Walk = tuple[list[Trace], Level, Building]


@dataclass
class Figures:
    segments: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    """By whether they lie in a room, and whether they were called so."""
    rooms: Counter[float] = field(default_factory=Counter)
    right: Counter[float] = field(default_factory=Counter)
    """Visited rooms, and those given their own rule, by that rule's width."""

    def found(self, in_room: bool) -> float:
        right = self.segments[in_room, in_room]
        return right / max(right + self.segments[in_room, not in_room], 1)

    @property
    def rules_inferred(self) -> float:
        return self.right.total() / max(self.rooms.total(), 1)


def traces_of(events: Iterable[Event | Tile]) -> list[Trace]:
    device = Device("walker", "walk", Settings())
    return [scan.trace for scan in (*device.feed(*events), *device.finish())]


def tally(
    figures: Figures, traces: Iterable[Trace], truth: Level, building: Building, settings: Settings
) -> None:
    """Add one device's traces, which are in the truth's frame."""
    rooms = shapely.union_all([room.outline for room in truth.rooms])
    hallways = shapely.union_all([hallway.outline for hallway in truth.hallways])
    in_rows = [(row, room) for row in rows_of(truth) for room in row.rooms]
    widths = room_widths(building.grammar)
    inference = RuleInference(settings)
    verdicts: dict[str, tuple[float, bool]] = {}
    for trace in traces:
        motion = segment_trace(trace, building, settings)
        points = resample(trace).points
        for part, segment in zip(
            split_at_turns(points, settings.motion), motion.segments, strict=True
        ):
            inside, outside = (
                shapely.contains_xy(a, *points[part].T).sum() for a in (rooms, hallways)
            )
            if inside != outside:
                figures.segments[bool(inside > outside), segment.in_room] += 1
        # A room is judged by the last inference made in it.
        for inferred in inference.infer(motion, building).rules:
            middle = shapely.Point(plan_coordinates((sum(inferred.span) / 2, 1.2), inferred.line))
            for row, room in in_rows:
                if room.space.outline.contains(middle):
                    true = min(widths, key=lambda w: abs(room.high - room.low + row.partition - w))
                    verdicts[room.space.id] = true, true in inferred.rule.widths
    figures.rooms.update(width for width, _ in verdicts.values())
    figures.right.update(width for width, right in verdicts.values() if right)


def simulated_walks(buildings: int = 5, rooms: int = 20) -> list[Walk]:
    """Hand-held walks through furnished offices drawn from `MODULAR`."""
    walks = []
    for seed in range(buildings):
        plan = plan_from_grammar(MODULAR, rooms, seed=seed)
        (device,) = simulate(plan, sensor=DepthCamera(16, 12), seed=seed).devices
        lines = tuple(row.line for row in rows_of(plan.levels[0]))
        walks.append((traces_of(device.events()), plan.levels[0], Building(MODULAR, lines)))
    return walks


def recorded_walks(data: DataSet) -> list[Walk]:
    """The grammar and the lines are learned from the true plan."""
    truth = read_plan(data.folder / "truth.json")
    building = learn_building([truth])
    assert building
    recordings = (open_recording(bag, Settings().recording) for bag in data.bags)
    return [(traces_of(one.events()), truth.levels[0], building) for one in recordings]


def figures_of(walks: Iterable[Walk], **motion: float) -> Figures:
    settings, figures = (
        override(Settings(), {f"motion.{k}": v for k, v in motion.items()}),
        Figures(),
    )
    for walk in walks:
        tally(figures, *walk, settings)
    return figures
