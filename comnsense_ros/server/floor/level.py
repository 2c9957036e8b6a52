"""Drawing one storey."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry.raster import rasterise
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.settings.plan import PlanSettings
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.evidence.gathering import gather_evidence
from comnsense_ros.server.floor.evidence.grid import CELL
from comnsense_ros.server.floor.evidence.occupancy import occupancy_of
from comnsense_ros.server.floor.evidence.openings import fuse_openings
from comnsense_ros.server.floor.evidence.surfaces import find_surfaces
from comnsense_ros.server.floor.features.doors import (
    MIN_CONFIDENCE,
    confidence_of,
    count_neighbours,
    find_passages,
)
from comnsense_ros.server.floor.features.edges import edges_of
from comnsense_ros.server.floor.features.kinds import kind_of
from comnsense_ros.server.floor.features.naming import Namer
from comnsense_ros.server.floor.features.obstacles import find_obstacles, seen_floor
from comnsense_ros.server.floor.features.status import statuses_of
from comnsense_ros.server.floor.features.thickness import join_faces
from comnsense_ros.server.floor.features.walls import lone_faces, outline_faces, without_crossings
from comnsense_ros.server.floor.labelling.spaces import find_spaces
from comnsense_ros.server.floor.lines.wall_lines import find_wall_lines
from comnsense_ros.server.storeys import Storey

DEFAULT_COSTS = Costs()


def draw_level(
    storey: Storey, settings: PlanSettings, costs: Costs = DEFAULT_COSTS
) -> tuple[Level, BaseGeometry]:
    """Give the level, and the floor that rays passed over."""
    evidence = gather_evidence(storey.scans)
    occupancy = occupancy_of(evidence)
    surfaces = find_surfaces(evidence, occupancy, costs)
    openings = fuse_openings(evidence, occupancy, surfaces)
    lines = find_wall_lines(surfaces, openings, occupancy, costs)
    outlines = find_spaces(lines, openings, occupancy, costs)

    surfaces = lines.surfaces
    polygons = [outline.polygon for outline in outlines]
    edges = list(edges_of(polygons, surfaces, occupancy))
    passages = find_passages(outlines, edges, openings, occupancy, settings.max_door_width)
    neighbours = count_neighbours(passages)
    kinds = [kind_of(one.polygon, neighbours[k], one.clutter) for k, one in enumerate(outlines)]
    passages = [replace(one, confidence=confidence_of(one, outlines, kinds)) for one in passages]
    doors = [one for one in passages if one.confidence >= MIN_CONFIDENCE]
    statuses = statuses_of(outlines, edges, doors, kinds)

    doors = [door for door in doors if any(statuses.get(k) == "measured" for k in door.spaces)]
    bounding = [edge for edge in edges if statuses.get(edge.space) == "measured"]
    glazed = ends_of(one for one in openings if one.lintel and not one.walked)
    panes = np.concatenate([glazed, evidence.window_ends])
    faces = [
        *outline_faces(bounding, surfaces, ends_of(doors), panes),
        *lone_faces(bounding, surfaces),
    ]
    faces = list(without_crossings(faces, occupancy.steps))
    drawn = np.reshape([face.ends for face in faces if face.seen], (-1, 2, 2))

    namer = Namer(evidence)
    spaces = namer.spaces(outlines, statuses, kinds, edges, surfaces)
    level = Level(
        index=0,
        elevation=storey.elevation,
        spaces=tuple(spaces.values()),
        walls=tuple(map(namer.wall, join_faces(faces))),
        doors=tuple(namer.door(door, spaces) for door in doors),
        scans=tuple(scan.report.key for scan in storey.scans),
        fixtures=tuple(map(namer.obstacle, find_obstacles(occupancy, drawn, ends_of(doors)))),
        seen_floor=shapely.MultiPolygon([namer.placed(part) for part in seen_floor(occupancy)]),
    )
    # The floor in a cupboard is no glimpse of another room.
    slivers = [np.asarray(one.polygon.exterior.coords) for one in outlines if one.is_sliver]
    seen = occupancy.free.copy()
    window, inside = rasterise(slivers, occupancy.grid.corner, CELL, seen.shape)
    seen[window] &= ~inside
    free = shapely.simplify(occupancy.grid.outline(seen), 0.08, preserve_topology=False)
    return level, shapely.make_valid(shapely.transform(free, evidence.frame.apply))
