"""Which rooms a crowd visits, which doors it finds closed, and who goes where."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.evaluation.building.storey import FurnishedStorey
from comnsense_ros.evaluation.routing.routes import VIEWPOINT_SPACING, Spot, Stop
from comnsense_ros.evaluation.scene import Scene

SMALLEST_VISITED = 4.0
"""Nobody scans a cupboard of fewer square metres."""
CLOSED_SHARE = 0.6


def choose_rooms(scene: Scene, share: float, rng: np.random.Generator) -> list[str]:
    """It picks about that share of the rooms that can be reached."""
    rooms = [
        room.id
        for storey in scene.storeys
        for room in storey.level.rooms
        if room.outline.area >= SMALLEST_VISITED
        and not storey.is_stairwell(room)
        and len(storey.navigator.cells_in(room.id))
    ]
    if not rooms:
        raise SettingsError("no room can be reached from a hallway; give the plan its doors")
    chosen = rng.choice(len(rooms), max(1, round(share * len(rooms))), replace=False)
    return [rooms[index] for index in sorted(chosen)]


def spaces_on_the_way(storey: FurnishedStorey, rooms: Collection[str]) -> set[str]:
    """It returns the storey's `rooms`, hallways and stairs, and the spaces that join them."""
    reachable = [each for each in storey.level.spaces if len(storey.navigator.cells_in(each.id))]
    if not reachable:
        return set()
    root = max(reachable, key=lambda space: (space.kind == "hallway", space.outline.area)).id
    came_from = {root: root}
    queue = [root]
    for name in queue:
        for doorway in storey.doorways_of(name):
            for other in doorway.spaces:
                if doorway.open and other not in came_from:
                    came_from[other] = name
                    queue.append(other)
    needed = {root}
    for space in reachable:
        if space.id in rooms or space.kind == "hallway" or storey.is_stairwell(space):
            name = space.id
            while name not in needed:
                needed.add(name)
                name = came_from.get(name, root)
    return needed


def doors_to_close(
    storey: FurnishedStorey, walked: Collection[str], rng: np.random.Generator
) -> set[str]:
    """Shut most rooms that nobody enters, and leave none as a short cut."""
    closed: set[str] = set()
    for space in storey.level.spaces:
        if space.id not in walked:
            doors = [doorway.door.id for doorway in storey.doorways_of(space.id)]
            closed.update(doors if rng.random() < CLOSED_SHARE else doors[1:])
    return closed


def tour(storey: FurnishedStorey, spaces: Collection[str]) -> list[Stop]:
    """It lists the rooms, and spots along the whole of the hallways, each time the nearest next."""
    navigator = storey.navigator
    stops: dict[int, Stop] = {}
    for space in storey.level.spaces:
        cells = navigator.cells_in(space.id)
        if space.id not in spaces or storey.is_stairwell(space) or not len(cells):
            continue
        if space.kind == "room":
            offsets = navigator.points[cells] - navigator.points[cells].mean(axis=0)
            stops[int(cells[np.hypot(*offsets.T).argmin()])] = space.id
            continue
        first = navigator.points[cells[0]]
        for cell in [
            cells[0],
            *navigator.viewpoints(space.id, VIEWPOINT_SPACING["hallway"], first),
        ]:
            x, y = navigator.points[cell]
            stops[int(cell)] = Spot(float(x), float(y), storey.level.index)
    if not stops:
        return []
    points = navigator.points[list(stops)]
    here = list(stops)[int(np.hypot(*(points - points.mean(axis=0)).T).argmax())]
    if storey.stairs:
        here = navigator.nearest(storey.stairs.landing)
    order = []
    while stops:
        here = navigator.way(here, list(stops))[-1]
        order.append(stops.pop(here))
    return order


def share_out(stops: Sequence[Stop], devices: int, overlap: int) -> list[list[Stop]]:
    """Cut a tour into runs of equally many rooms. Each repeats `overlap` of the one before."""
    rooms = [index for index, stop in enumerate(stops) if isinstance(stop, str)]
    if devices > len(rooms):
        raise SettingsError(f"{devices} devices cannot share {len(rooms)} rooms; use fewer devices")
    firsts = [len(rooms) * device // devices for device in range(1, devices)]
    starts = [0, *(rooms[max(0, first - overlap)] for first in firsts)]
    ends = [*(rooms[first] for first in firsts), len(stops)]
    return [list(stops[start:end]) for start, end in zip(starts, ends, strict=True)]
