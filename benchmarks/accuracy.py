"""Map and score every data set, with and without the grammar, and rewrite docs/accuracy.md.

The parts are the data sets by name, `floors`, `wrong-grammar` and `paper`.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks import sets
from benchmarks.sets import WITHOUT_GRAMMAR, DataSet, Result
from benchmarks.tables import DOCS, Row, Table, figure
from comnsense_ros.core.geometry import Pose2, moved
from comnsense_ros.core.model.grammar import Building, Grammar, Rule
from comnsense_ros.grammar.building_file import dump_building, load_building

RECORDED = (
    "real/freiburg079",
    "real/hololens_lounge",
    "walks/corridor",
    "walks/oblique_wing",
    "walks/looking_down",
    "walks/half_visited",
    "walks/own_origins",
    "walks/tango",
)
COLUMNS = {
    "room_f1": "Room F1",
    "room_iou": "Room IoU",
    "hallway_iou": "Hallway IoU",
    "wall_recall": "Wall recall",
    "wall_correctness": "Wall correctness",
    "wall_error_m": "Wall error, m",
    "door_f1": "Door F1",
}
GRAMMARS = {"with": (), "without": WITHOUT_GRAMMAR}
WRONG_GRAMMAR = Grammar((Rule("narrow", (1.7,), 0.6), Rule("wide", (7.9,), 0.4)))
WRONG_PLACE = Pose2(0.7, 0.4, 0.05)

PAGE = DOCS / "accuracy.md"
SCORES = Table(PAGE, "scores", ("Data", "Grammar", *COLUMNS.values()), keys=2)
FLOORS = Table(PAGE, "floors", ("Floor", "Grammar", *COLUMNS.values()), keys=2)
FLOOR_MEANS = Table(PAGE, "floor means", ("Grammar", "Floors in the mean", *COLUMNS.values()))
CLUTTER = Table(PAGE, "clutter", ("Data", "Grammar", "Wall drawn on furniture, m"), keys=2)
COMPLETION = Table(
    PAGE,
    "completion",
    ("Data", "Grammar", "Rooms not entered", "Recall", "Precision", "Falsely measured"),
    keys=2,
)
BUILDINGS = Table(
    PAGE, "buildings", ("Grammar", "Wall recall", "Wall correctness", "Points examined")
)
PAPER = Table(PAGE, "paper", ("Data", "Room segments found", "Rules inferred", "By rule"))


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments

    def run(self) -> None:
        arguments = self._arguments
        if sets.wanted(arguments, "rosbags"):
            self._score(DataSet("rosbags", sets.ROOT / "rosbags"), SCORES)
        for name in RECORDED:
            if sets.wanted(arguments, name) and (data := sets.recorded(arguments, name)):
                self._score(data, SCORES)
        for data in self._floors():
            self._score(data, FLOORS)
            FLOOR_MEANS.update(*_means(FLOORS.rows()))
        if sets.wanted(arguments, "wrong-grammar"):
            self._compare_grammars()
        if sets.wanted(arguments, "paper"):
            self._compare_with_paper()

    def _map(self, data: DataSet, label: str, *options: object) -> Result:
        output = self._arguments.work / "plans" / data.name / label
        return data.map(output, *options, command=self._arguments.command)

    def _score(self, data: DataSet, table: Table) -> None:
        for grammar, options in GRAMMARS.items():
            figures = data.score(self._map(data, grammar, *options).plan)
            key = (f"`{data.name}`", grammar)
            table.update([*key, *(figure(figures.get(column)) for column in COLUMNS)])
            if "false_wall_m" in figures:
                CLUTTER.update([*key, f"{figures['false_wall_m']:.2f}"])
            if table is SCORES and figures.get("skipped_rooms"):
                recall = figure(figures["inferred_recall"])
                precision = figure(figures["inferred_precision"]) if grammar == "with" else ""
                skipped, false = (f"{figures[x]:.0f}" for x in ("skipped_rooms", "false_measured"))
                COMPLETION.update([*key, skipped, recall, precision, false])

    def _floors(self) -> Iterator[DataSet]:
        plans = (self._arguments.data / "plans").glob("*.json") if self._arguments.data else []
        for plan in sorted(plans):
            if sets.wanted(self._arguments, f"floors/{plan.stem}"):
                options = ("--plan", plan, "--devices", 4, "--rate", 1.5)
                yield sets.simulated(self._arguments, plan.stem, *options)

    def _compare_grammars(self) -> None:
        if not (data := sets.recorded(self._arguments, "walks/corridor")):
            return
        right, wrong = (self._arguments.work / f"{name}.yaml" for name in ("right", "wrong"))
        sets.comnsense("grammar", "learn", data.folder / "truth.json", "--lines", "-o", right)
        _write_wrong_building(right, wrong)
        for label, options in (
            ("none", WITHOUT_GRAMMAR),
            ("generic", ()),
            ("right", ("--building", right)),
            ("wrong", ("--building", wrong)),
        ):
            result = self._map(data, label, *options)
            figures = data.score(result.plan)
            walls = (figure(figures[name]) for name in ("wall_recall", "wall_correctness"))
            BUILDINGS.update([label, *walls, f"{result.total('points_examined'):,.0f}"])

    def _compare_with_paper(self) -> None:
        from benchmarks.grammar_figures import recorded_figures, simulated_figures

        PAPER.update(["The paper's two buildings", "98%", "", "97.7 to 100%"])
        measured = {"Simulated offices": simulated_figures()}
        for name in ("walks/corridor", "real/freiburg079"):
            if data := sets.recorded(self._arguments, name):
                measured[f"`{name}`"] = recorded_figures(data.folder)
        for name, figures in measured.items():
            by_rule = ", ".join(
                f"{width:g} m: {figures.right[width]} of {rooms}"
                for width, rooms in sorted(figures.rooms.items())
            )
            inferred = f"{figures.rules_inferred:.0%}" if by_rule else ""
            PAPER.update([name, f"{figures.found(True):.0%}", inferred, by_rule])


def _write_wrong_building(right: Path, wrong: Path) -> None:
    lines = tuple(
        replace(moved(line, WRONG_PLACE), partitions=())
        for line in load_building(right).reference_lines
    )
    wrong.write_text(dump_building(Building(WRONG_GRAMMAR, lines)), "utf-8")


def _means(floors: list[Row]) -> Iterator[Row]:
    for grammar in GRAMMARS:
        rows = [row[2:] for row in floors if row[1] == grammar]
        columns = ([float(cell) for cell in column if cell] for column in zip(*rows, strict=True))
        yield [
            grammar,
            str(len(rows)),
            *(figure(mean(column) if column else None) for column in columns),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sets.add_arguments(parser)
    parser.add_argument(
        "--command", choices=("map", "run"), default="map", help="`run` starts the ROS graph."
    )
    start = time.monotonic()
    Benchmark(parser.parse_args()).run()
    print(f"{PAGE} is up to date, after {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
