"""CPU time of completing a plan of which half the rooms were entered.

python -m benchmarks.grammar_scale
"""

from __future__ import annotations

import time

import numpy as np
import shapely

from benchmarks.flawless_survey import surveyed_part
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.settings import Settings
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.completion.stage import complete_plan


def completion_seconds(rooms: int) -> float:
    truth = plan_from_grammar(rooms=rooms).levels[0]
    rng = np.random.default_rng(0)
    entered = {s.id for s in truth.spaces if s.kind == "hallway" or rng.random() < 0.5}
    level = surveyed_part(truth, entered)
    free = shapely.union_all([space.outline for space in level.spaces])
    building, seconds = load_building(), []
    for _ in range(3):
        start = time.process_time()
        complete_plan(Plan("map", (level,)), [free], building, Settings())
        seconds.append(time.process_time() - start)
    return float(np.median(seconds))


def main() -> None:
    print("| Rooms | CPU, s |\n| --- | --- |")
    for rooms in (20, 100, 1000):
        print(f"| {rooms} | {completion_seconds(rooms):.2f} |", flush=True)


if __name__ == "__main__":
    main()
