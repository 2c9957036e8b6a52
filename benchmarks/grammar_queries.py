"""Following the queries against visiting rooms at random, and the head start of a learned grammar.

    python -m benchmarks.grammar_queries [PLAN...] [--picture docs/images/query_curve.png]

No sensor is simulated: the hallways have been walked, and a visit reveals its room exactly.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from benchmarks.flawless_survey import matches, surveyed_part
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Building, Grammar, Rule
from comnsense_ros.core.model.plan import Level, Plan, Query
from comnsense_ros.core.settings import Settings
from comnsense_ros.evaluation.layout import OFFICE, plan_from_grammar
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.completion.stage import complete_plan, learn_building

GOAL = 0.9
UNNOTICED_DOORS = 0.1
SHARES = np.linspace(0, 1, 51)
# Off the generic office's grids, with a unit of unlike rooms.
CLINIC = Grammar(
    (Rule("ward", (4.1,), 0.5), Rule("surgery", (2.7, 5.4), 0.3), Rule("office", (2.7,), 0.2)),
    {"ward": {"ward": 0.6}},
)
GENERIC = load_building()


class Walker:
    def __init__(self, truth: Level, seed: int, building: Building = GENERIC) -> None:
        self.truth, self.building = truth, building
        self.rng = np.random.default_rng(seed)
        self.unnoticed = {door.id for door in truth.doors if self.rng.random() < UNNOTICED_DOORS}
        self.entered = {hallway.id for hallway in truth.hallways}
        self.tried: set[tuple[int, int]] = set()
        reached = set(self.entered)
        while more := self._next_to(reached):
            reached.update(more)
        self.rooms = [room for room in truth.rooms if room.id in reached]
        self.replan()

    def _next_to(self, spaces: set[str]) -> list[str]:
        doors = (door for door in self.truth.doors if spaces.intersection(door.connects))
        return sorted({name for door in doors for name in door.connects} - spaces)

    def replan(self) -> None:
        measured = Plan("map", (surveyed_part(self.truth, self.entered, self.unnoticed),))
        self.level = complete_plan(measured, [shapely.Polygon()], self.building, Settings()).levels[
            0
        ]

    @property
    def share_right(self) -> float:
        return len(set(matches(self.level.rooms, self.rooms).values())) / len(self.rooms)

    def visit_at_random(self) -> None:
        self.entered.add(str(self.rng.choice(self._next_to(self.entered))))

    def follow_query(self) -> None:
        """A query that leads to no room costs a visit too."""
        for query in self.level.queries:
            place = round(query.stand[0] * 2), round(query.stand[1] * 2)
            if room := self._room_for(query):
                self.entered.add(room)
                return
            if place not in self.tried:
                self.tried.add(place)
                return
        self.visit_at_random()

    def _room_for(self, query: Query) -> str | None:
        within_reach = self._next_to(self.entered)
        shared = {
            room.id: room.outline.intersection(query.area).area
            for room in self.rooms
            if room.id in within_reach and room.outline.intersects(query.area)
        }
        return max(shared, key=lambda name: shared[name], default=None)


@dataclass(frozen=True, eq=False)
class Run:
    rooms: int
    shares: Floats
    """Of the rooms that are right after 0, 1, 2... visits."""
    in_vain: int
    """Visits before the goal that found no room."""

    @property
    def visits(self) -> int:
        return int(np.argmax(self.shares >= GOAL))

    @property
    def curve(self) -> Floats:
        return np.interp(SHARES * self.rooms, np.arange(len(self.shares)), self.shares)


def walk(truth: Level, seed: int, follow: bool, until: float = 1.0) -> Run:
    walker = Walker(truth, seed)
    shares, in_vain = [walker.share_right], 0
    while shares[-1] < until:
        if follow:
            walker.follow_query()
        else:
            walker.visit_at_random()
        if max(shares) < GOAL:
            in_vain = len(walker.tried)
        walker.replan()
        shares.append(walker.share_right)
    return Run(len(walker.rooms), np.array(shares), in_vain)


def simulated_floors(count: int, first_seed: int = 0) -> Iterator[Level]:
    for seed in range(first_seed, first_seed + count):
        grammar, bend = (OFFICE, CLINIC)[seed % 2], (0.0, 1.0)[seed // 2 % 2]
        yield plan_from_grammar(grammar, 30, bend=bend, seed=seed).levels[0]


def head_start(floors: Sequence[Level], teachers: Sequence[Level], visits: int) -> Floats:
    """The share of rooms right after random visits: from the generic grammar, and a learned one."""
    shares = []
    for seed, (truth, teacher) in enumerate(zip(floors, teachers, strict=True)):
        learned = learn_building([Plan("map", (teacher,))]) or GENERIC
        for building in (GENERIC, Building(learned.grammar)):
            walker = Walker(truth, seed, building)
            for _ in range(visits):
                walker.visit_at_random()
            walker.replan()
            shares.append(walker.share_right)
    return np.asarray(np.reshape(shares, (-1, 2)).mean(axis=0))


def draw(curves: dict[str, list[Floats]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.4 * len(curves), 3.6), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (name, (followed, random)) in zip(panels, curves.items(), strict=True):
        axes.axhline(100 * GOAL, color="0.6", linewidth=0.8)
        axes.plot(100 * SHARES, 100 * followed, color="#1f5fa8", label="following the queries")
        axes.plot(100 * SHARES, 100 * random, "--", color="#c2571a", label="at random")
        axes.set(title=name, xlabel="Visits, % of the rooms", xlim=(0, 100), ylim=(0, 101))
    panels[0].set_ylabel("Rooms right, measured or inferred, %")
    panels[0].legend(loc="lower right", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plans", nargs="*", type=Path, metavar="PLAN", help="More true plans.")
    parser.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    groups = {"Simulated offices": list(simulated_floors(20))}
    if arguments.plans:
        groups["Real floor plans"] = [read_plan(path).levels[0] for path in arguments.plans]

    curves = {}
    print("| Floors | Rooms | Visits, following | Of them in vain | At random | Won, drawn, lost |")
    print("| --- " * 6 + "|")
    for name, floors in groups.items():
        ours, theirs = (
            [walk(f, seed, how) for seed, f in enumerate(floors)] for how in (True, False)
        )
        curves[name] = [np.mean([run.curve for run in runs], axis=0) for runs in (ours, theirs)]
        table = np.array(
            [(a.rooms, a.visits, a.in_vain, b.visits) for a, b in zip(ours, theirs, strict=True)]
        )
        means = " | ".join(f"{mean:.1f}" for mean in table.mean(axis=0))
        outcomes = (np.sum(np.sign(table[:, 3] - table[:, 1]) == sign) for sign in (1, 0, -1))
        print(f"| {name} | {means} | {', '.join(map(str, outcomes))} |", flush=True)
    if arguments.picture:
        draw(curves, arguments.picture)

    print("\n| Rooms visited | Right, generic grammar | Right, grammar of another floor |")
    print("| --- | --- | --- |")
    floors, teachers = list(simulated_floors(20)), list(simulated_floors(20, first_seed=20))
    for visits in (0, 2, 5, 10):
        generic, learned = head_start(floors, teachers, visits)
        print(f"| {visits} | {generic:.0%} | {learned:.0%} |")


if __name__ == "__main__":
    main()
