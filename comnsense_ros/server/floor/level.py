"""Drawing one storey."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.settings.plan import PlanSettings
from comnsense_ros.server.floor.doors import (
    count_neighbours,
    is_credible,
    passages_of,
    walked_passages,
)
from comnsense_ros.server.floor.doorways import find_doorways
from comnsense_ros.server.floor.edges import edges_of
from comnsense_ros.server.floor.evidence import gather_evidence
from comnsense_ros.server.floor.kinds import kind_of
from comnsense_ros.server.floor.naming import Namer
from comnsense_ros.server.floor.regions import find_regions
from comnsense_ros.server.floor.sight import survey_sight
from comnsense_ros.server.floor.spaces import Outline, outline_spaces
from comnsense_ros.server.floor.surfaces import find_surfaces
from comnsense_ros.server.floor.thickness import join_faces
from comnsense_ros.server.floor.walls import lone_faces, outline_faces
from comnsense_ros.server.storeys import Storey


def draw_level(
    storey: Storey, below: Sequence[Level], settings: PlanSettings
) -> tuple[Level, BaseGeometry]:
    """The measured level, and its floor that was seen to be free. Ids go on from `below`."""
    evidence = gather_evidence(storey.scans)
    sight = survey_sight(evidence)
    surfaces = find_surfaces(evidence, sight)
    doorways, solid = find_doorways(evidence, sight, surfaces, settings.max_door_width)
    regions = find_regions(sight, solid, doorways, surfaces)
    outlines = sorted(outline_spaces(regions, sight, surfaces), key=_reading_order)
    polygons = [outline.polygon for outline in outlines]
    edges = list(edges_of(polygons, ends_of(surfaces), sight))
    doors = list(passages_of(regions, outlines, sight.planar))
    gaps = np.reshape([edge.placed(span) for edge in edges for span in edge.walked], (-1, 2, 2))
    doors += list(walked_passages(gaps, doors, polygons, settings.max_door_width))
    door_counts = count_neighbours(doors)
    kinds = [kind_of(polygon, door_counts[k]) for k, polygon in enumerate(polygons)]
    doors = [door for door in doors if is_credible(door, kinds)]
    faces = [
        *outline_faces(edges, surfaces, ends_of(doors)),
        *lone_faces(edges, surfaces, polygons),
    ]
    namer = Namer(evidence, below)
    spaces = namer.spaces(polygons, kinds, faces, doors)
    level = Level(
        index=len(below),
        elevation=storey.elevation,
        spaces=spaces,
        walls=tuple(map(namer.wall, join_faces(faces))),
        doors=tuple(namer.door(door, spaces) for door in doors),
        scans=tuple(scan.report.key for scan in storey.scans),
    )
    free = shapely.simplify(sight.grid.outline(sight.free), 0.08, preserve_topology=False)
    return level, shapely.make_valid(shapely.transform(free, evidence.frame.apply))


def _reading_order(outline: Outline) -> tuple[float, float]:
    x, y = outline.polygon.centroid.coords[0]
    return -round(y / 4), x
