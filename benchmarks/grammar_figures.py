"""The paper's two figures for our motion analysis: room segments found, and rules inferred.

As in the paper, the grammar and the reference lines are known beforehand.

    python -m benchmarks.grammar_figures [FOLDER...]

Each folder holds bags and their truth.json, all in one frame. Simulated offices are always run.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import shapely

from comnsense_ros.core.model.frames import Event
from comnsense_ros.core.model.grammar import Building, Grammar, Rule
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.trace import Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.device.scans.cutting import ScanCutter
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
SETTINGS = Settings()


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

    @property
    def by_rule(self) -> dict[float, float]:
        return {width: self.right[width] / count for width, count in sorted(self.rooms.items())}


def traces_of(name: str, events: Iterable[Event]) -> Iterator[Trace]:
    pose_lookup, cutter = PoseLookup(SETTINGS.recording), ScanCutter(name, SETTINGS.device)
    for event in events:
        yield from (scan.trace for scan in map(cutter.add, pose_lookup.push(event)) if scan)
    yield from (scan.trace for scan in map(cutter.add, pose_lookup.finish()) if scan)
    if scan := cutter.finish():
        yield scan.trace


def tally(figures: Figures, traces: Iterable[Trace], truth: Level, building: Building) -> None:
    """Add one device's traces, which are in the truth's frame."""
    rooms = shapely.union_all([room.outline for room in truth.rooms])
    hallways = shapely.union_all([hallway.outline for hallway in truth.hallways])
    in_rows = [(row, room) for row in rows_of(truth) for room in row.rooms]
    widths = room_widths(building.grammar)
    inference = RuleInference(SETTINGS)
    verdicts: dict[str, tuple[float, bool]] = {}
    for trace in traces:
        motion = segment_trace(trace, building, SETTINGS)
        points = resample(trace).points
        for part, segment in zip(
            split_at_turns(points, SETTINGS.motion), motion.segments, strict=True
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


def simulated_figures(buildings: int = 5, rooms: int = 20, clutter: float = 1.0) -> Figures:
    """Hand-held walks through furnished offices drawn from `MODULAR`."""
    figures = Figures()
    for seed in range(buildings):
        plan = plan_from_grammar(MODULAR, rooms, seed=seed)
        simulation = simulate(plan, sensor=DepthCamera(16, 12), clutter=clutter, seed=seed)
        device = simulation.devices[0]
        traces = (
            Trace(trace.key, device.frame.apply(trace.points), trace.times)
            for trace in traces_of(device.name, device.events())
        )
        lines = tuple(row.line for row in rows_of(plan.levels[0]))
        tally(figures, traces, plan.levels[0], Building(MODULAR, lines))
    return figures


def recorded_figures(folder: Path) -> Figures:
    """The bags of a folder, with the grammar and the lines learned from its true plan."""
    figures = Figures()
    truth: Plan = read_plan(folder / "truth.json")
    if building := learn_building([truth]):
        for bag in sorted(path for path in folder.iterdir() if path.is_dir()):
            events = open_recording(bag, SETTINGS.recording).events()
            tally(figures, traces_of(bag.name, events), truth.levels[0], building)
    return figures


def _row(name: str, figures: Figures) -> str:
    by_rule = ", ".join(
        f"{width:g} m: {figures.right[width]}/{figures.rooms[width]}" for width in figures.by_rule
    )
    return (
        f"| {name} | {figures.found(True):.0%} | {figures.found(False):.0%} "
        f"| {figures.rules_inferred:.0%} | {by_rule} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    folders = parser.parse_args().folders
    print("| Walks | Room segments found | Hallway segments | Rules inferred | By rule |")
    print("| --- | --- | --- | --- | --- |")
    print(_row("simulated offices", simulated_figures()))
    for folder in folders:
        print(_row(folder.name, recorded_figures(folder)))


if __name__ == "__main__":
    main()
