"""The true plan of a scene, marked with what the walks entered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree
from shapely import LineString
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Pose2, Segment
from comnsense_ros.core.model.plan import Space
from comnsense_ros.evaluation.building.storey import SILL, FurnishedStorey
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.walks import Walk

IN_SIGHT = 4.0
"""A wall is required where half of it lies this near a walk in its own space."""
COLUMN_AREA = 2.0
LOBBY_DOORS = 4
PASSAGE_WIDTH = 2.5
PASSAGE_LENGTH = 6.0

Entry = tuple[BaseGeometry, dict[str, Any]]


def true_plan(scene: Scene, walks: Sequence[Walk], frame: Pose2 | None = None) -> dict[str, Any]:
    """It returns a truth file's content, a plan.json with one wall a face, in `frame`."""
    positions = np.concatenate([walk.positions[:, :2] for walk in walks])
    spaces = np.array([space for walk in walks for space in walk.spaces])
    trodden = {str(name): positions[spaces == name] for name in np.unique(spaces)}
    into_frame = (frame or Pose2()).inverse()

    def move(points: Floats) -> NDArray[np.float64]:
        return into_frame.apply(points).round(3).astype(np.float64)

    features = [
        {
            "type": "Feature",
            "properties": {**properties, "status": "measured", "level": storey.level.index},
            "geometry": mapping(shapely.transform(shape, move)),
        }
        for storey in scene.storeys
        for shape, properties in (
            *_entries(storey, trodden, scene.ceiling),
            *_fittings(scene, storey),
        )
    ]
    return {
        "type": "FeatureCollection",
        "format_version": 1,
        "frame_id": "map",
        "levels": [
            {"index": each.index, "elevation": each.elevation} for each in scene.plan.levels
        ],
        "features": features,
    }


def _entries(
    storey: FurnishedStorey, trodden: dict[str, Floats], ceiling: float
) -> Iterator[Entry]:
    walked_hallways = {space.id for space in storey.level.hallways} & trodden.keys()
    for space in storey.level.spaces:
        doorways = storey.doorways_of(space.id)
        marks = {
            "entered": space.id in trodden,
            "on_hallway": any(walked_hallways.intersection(each.spaces) for each in doorways),
            "either": space.kind == "room" and _is_lobby(storey, space),
            "sealed": not any(each.open for each in doorways),
        }
        height = None if storey.is_stairwell(space) else ceiling
        yield space.outline, {"id": space.id, "kind": space.kind, "ceiling_height": height, **marks}
        for number, face in enumerate(storey.faces(space), start=1):
            marks = {"entered": space.id in trodden and _in_sight(face, trodden[space.id])}
            name = f"{space.id}_wall_{number}"
            yield LineString(face.ends), {"id": name, "kind": "wall", "thickness": 0.0, **marks}
    for doorway in storey.doorways:
        if doorway.open_front:
            continue
        door = doorway.door
        entered = doorway.open and all(name in trodden for name in doorway.spaces)
        state = {"connects": list(doorway.spaces), "closed": not doorway.open, "entered": entered}
        yield LineString(door.ends), {"id": door.id, "kind": "door", **state}


def _fittings(scene: Scene, storey: FurnishedStorey) -> Iterator[Entry]:
    """Windows, columns and stairs. A small hole in a space is a column."""
    index = storey.level.index
    for number, (foot, head) in enumerate(storey.windows(scene.ceiling), start=1):
        name = f"level_{index}_window_{number}"
        yield LineString(foot.ends), {"id": name, "kind": "window", "sill": SILL, "head": head}
    for space in storey.level.spaces:
        for number, hole in enumerate(map(shapely.Polygon, space.outline.interiors), start=1):
            if hole.area < COLUMN_AREA:
                yield hole, {"id": f"{space.id}_column_{number}", "kind": "column"}
    for other in (level.index for level in scene.plan.levels):
        if scene.stairs and abs(other - index) == 1:
            name = f"stairs_{index}_to_{other}"
            yield scene.stairs.well, {"id": name, "kind": "stairs", "leads_to": other}


def _is_lobby(storey: FurnishedStorey, room: Space) -> bool:
    """A room may fairly be called a hallway if it has many doors, is a passage or holds stairs."""
    neighbours = {name for doorway in storey.doorways_of(room.id) for name in doorway.spaces}
    length = room.outline.length / 2
    narrow = room.outline.buffer(-PASSAGE_WIDTH / 2).is_empty
    passage = narrow and length > PASSAGE_LENGTH + PASSAGE_WIDTH and len(neighbours) > 2
    return storey.is_stairwell(room) or len(neighbours) > LOBBY_DOORS or passage


def _in_sight(face: Segment, trodden: Floats) -> bool:
    distances = KDTree(trodden).query(np.linspace(face.start, face.end, 9))[0]
    return bool(np.median(distances) <= IN_SIGHT)
