"""Map and score every data set and rewrite docs/accuracy.md.

The parts are the data sets by name, `maps` and `floors`.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from statistics import mean

from benchmarks import sets
from benchmarks.sets import DataSet
from benchmarks.soundness import soundness
from benchmarks.tables import DOCS, Row, Table, figure

RECORDED = (
    "real/freiburg079",
    "real/freiburg079_half",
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
# Space F1 and IoU of ROSE2's published segmentations, by our scorer.
ROSE2 = {
    "freiburg052": (0.909, 0.832),
    "freiburg079": (0.950, 0.903),
    "g4s": (0.897, 0.839),
    "cartesium": (0.769, 0.594),
    "lab_a": (0.442, 0.520),
    "lab_c": (0.615, 0.446),
    "lab_d": (0.774, 0.687),
    "office_a": (0.889, 0.844),
    "office_c": (1.000, 0.919),
    "office_e": (0.769, 0.582),
}
LABELLED = {
    "real offices": ("maps", *list(ROSE2)[:4], "lab_a_scanned", "sist", "vacuum_office"),
    "homes": ("homes", "painted_flat", "tango_a", "tango_b", "vacuum_a", "vacuum_b"),
    "drawn offices": ("maps", *list(ROSE2)[4:]),
}
"""Each group's folder, then its maps."""

PAGE = DOCS / "accuracy.md"
MAPS = Table(PAGE, "maps", ("Map", "Space F1", "Space IoU", "ROSE2's F1", "ROSE2's IoU"))
SCORES = Table(PAGE, "scores", ("Data", *COLUMNS.values()))
FLOORS = Table(PAGE, "floors", ("Floor", *COLUMNS.values()))
SOUNDNESS = Table(
    PAGE,
    "soundness",
    ("Data", "Spaces enclosed", "Open share", "Loose ends", "Walls", "Corners", "Square corners"),
)
CLUTTER = Table(PAGE, "clutter", ("Data", "Wall drawn on furniture, m"))
COMPLETION = Table(
    PAGE, "completion", ("Data", "Rooms not entered", "Recall", "Precision", "Falsely measured")
)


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
        if sets.wanted(arguments, "maps") and arguments.data:
            self._score_maps()
        for data in self._floors():
            self._score(data, FLOORS)
        if floors := [row for row in FLOORS.rows() if row[0] != "Mean"]:
            FLOORS.update(_mean("Mean", floors))

    def _score_maps(self) -> None:
        for group, (folder, *names) in LABELLED.items():
            rows, sound = [], []
            for name in names:
                data = DataSet(f"{folder}/{name}", self._arguments.data / folder / name)
                plan = data.map(self._arguments.work / "plans" / data.name).plan
                figures = data.score(plan)
                values = figures["space_f1"], figures["space_iou"], *ROSE2.get(name, (None, None))
                rows.append([f"`{name}`", *map(figure, values)])
                sound.append([name, *map(figure, soundness(plan.levels[0]).values())])
            means = _mean(f"**Mean of the {group}**", rows)
            is_compared = all(name in ROSE2 for name in names)
            MAPS.update(*rows, means if is_compared else [*means[:3], "", ""])
            SOUNDNESS.update(_mean(f"The {group}", sound))

    def _score(self, data: DataSet, table: Table) -> None:
        output = self._arguments.work / "plans" / data.name
        plan = data.map(output, command=self._arguments.command).plan
        figures, key = data.score(plan), f"`{data.name}`"
        if data.name == RECORDED[0]:
            SOUNDNESS.update([key, *map(figure, soundness(plan.levels[0]).values())])
        table.update([key, *(figure(figures.get(column)) for column in COLUMNS)])
        if "false_wall_m" in figures:
            CLUTTER.update([key, f"{figures['false_wall_m']:.2f}"])
        if table is SCORES and figures.get("skipped_rooms"):
            shares = (figure(figures[f"inferred_{name}"]) for name in ("recall", "precision"))
            skipped, false = (f"{figures[x]:.0f}" for x in ("skipped_rooms", "false_measured"))
            COMPLETION.update([key, skipped, *shares, false])

    def _floors(self) -> Iterator[DataSet]:
        plans = (self._arguments.data / "plans").glob("*.json") if self._arguments.data else []
        for plan in sorted(plans):
            if sets.wanted(self._arguments, f"floors/{plan.stem}"):
                options = ("--plan", plan, "--devices", 4, "--rate", 1.5)
                yield sets.simulated(self._arguments, plan.stem, *options)


def _mean(label: str, rows: list[Row]) -> Row:
    columns = list(zip(*rows, strict=True))[1:]
    values = ([float(cell) for cell in column if cell] for column in columns)
    return [label, *(figure(mean(column) if column else None) for column in values)]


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
