"""A hallway along the x axis with a row of rooms north of it, partly surveyed."""

from dataclasses import replace
from itertools import accumulate, pairwise

import shapely

from benchmarks.flawless_survey import surveyed_part
from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.core.settings import Settings
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.completion.stage import complete_plan

GENERIC = load_building()
NOWHERE = shapely.Polygon()


def office_row(widths, depth=5.0):
    """`room_0` and up, between partitions 0.1 m thick. The hallway's north face is y = 0."""
    cuts = [0.0, *accumulate(widths)]
    spaces = [Space("hallway", "hallway", shapely.box(0.05, -2.0, cuts[-1] - 0.05, 0.0))]
    doors = []
    for i, (low, high) in enumerate(pairwise(cuts)):
        spaces.append(Space(f"room_{i}", "room", shapely.box(low + 0.05, 0.12, high - 0.05, depth)))
        doors.append(
            Door((low + 0.3, 0.06), (low + 1.2, 0.06), f"door_{i}", ("hallway", f"room_{i}"))
        )
    return Level(0, 0.0, tuple(spaces), (), tuple(doors))


def surveyed(truth, rooms, doors_seen=True):
    entered = {"hallway", *(f"room_{i}" for i in rooms)}
    return surveyed_part(truth, entered, () if doors_seen else [door.id for door in truth.doors])


def completed(level, free=NOWHERE, building=GENERIC, **grammar_settings):
    settings = Settings(grammar=replace(Settings().grammar, **grammar_settings))
    return complete_plan(Plan("map", (level,)), [free], building, settings).levels[0]


def inferred(level):
    return [space for space in level.spaces if space.status == "inferred"]


def spans(spaces):
    """The x of each space's west and east face, in order along the row."""
    return [
        x for s in sorted(spaces, key=lambda s: s.outline.bounds) for x in s.outline.bounds[::2]
    ]
