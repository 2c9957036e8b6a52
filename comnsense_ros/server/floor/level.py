"""Drawing one storey."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import as_point, moved
from comnsense_ros.core.plan import Door, Level, Space, Wall
from comnsense_ros.core.report import Verdict
from comnsense_ros.core.settings.plan import PlanSettings
from comnsense_ros.core.trace import ScanKey
from comnsense_ros.server.floor.doorways import UNDER_LINTEL, Doorway, find_doorways
from comnsense_ros.server.floor.evidence import Evidence, gather_evidence
from comnsense_ros.server.floor.kinds import kind_of
from comnsense_ros.server.floor.regions import Regions, find_regions
from comnsense_ros.server.floor.segments import ends_of, lengths_of
from comnsense_ros.server.floor.sight import survey_sight
from comnsense_ros.server.floor.spaces import Outline, outline_spaces
from comnsense_ros.server.floor.surfaces import find_surfaces
from comnsense_ros.server.floor.thickness import WallPiece, join_faces
from comnsense_ros.server.floor.walls import WallFace, wall_faces
from comnsense_ros.server.storeys import Storey

DOOR_REACH = 0.5  # m from a door to the spaces that it joins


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
    doors = list(_doors_of(regions, outlines, sight.planar))
    polygons = [outline.polygon for outline in outlines]
    faces = wall_faces(polygons, surfaces, ends_of(door for door, _ in doors), sight)
    namer = _Namer(evidence, below)
    door_counts = Counter(index for _, indices in doors for index in indices)
    spaces = [namer.space(p, faces[k], door_counts[k]) for k, p in enumerate(polygons)]
    level = Level(
        index=len(below),
        elevation=storey.elevation,
        spaces=tuple(spaces),
        walls=tuple(map(namer.wall, join_faces([face for own in faces for face in own]))),
        doors=tuple(namer.door(door, [spaces[k] for k in indices]) for door, indices in doors),
        scans=tuple(scan.report.key for scan in storey.scans),
    )
    free = shapely.simplify(sight.grid.outline(sight.free), 0.08, preserve_topology=False)
    return level, shapely.make_valid(shapely.transform(free, evidence.frame.apply))


def _reading_order(outline: Outline) -> tuple[float, float]:
    x, y = outline.polygon.centroid.coords[0]
    return -round(y / 4), x


def _doors_of(
    regions: Regions, outlines: list[Outline], planar: bool
) -> Iterator[tuple[Doorway, list[int]]]:
    """Each doorway on the outline of a space, with the indices of its spaces."""
    index = {outline.label: k for k, outline in enumerate(outlines)}
    for doorway, sides in zip(regions.doorways, regions.sides.tolist(), strict=True):
        middle = shapely.points(doorway.middle)
        known = [index[side] for side in sides if side in index]
        own = [k for k in known if outlines[k].polygon.boundary.distance(middle) < DOOR_REACH]
        # An unwalked gap without a lintel may be glass, or the space between two cupboards.
        sure = doorway.walked or doorway.rank == UNDER_LINTEL
        if own and (sure or (doorway.in_wall and (len(known) == 1 or not planar))):
            yield doorway, known


class _Namer:
    """Gives features their ids, their witnesses and their place in the anchor's frame."""

    def __init__(self, evidence: Evidence, below: Sequence[Level]) -> None:
        self._evidence = evidence
        self._numbers = {
            kind: count(1 + sum(len(getattr(level, f"{kind}s")) for level in below))
            for kind in ("room", "hallway", "wall", "door")
        }

    def _id(self, kind: str) -> str:
        return f"{kind}_{next(self._numbers[kind])}"

    def _keys(self, scans: Iterable[int]) -> tuple[ScanKey, ...]:
        return tuple(self._evidence.scans[scan].report.key for scan in sorted(set(scans)))

    def _witnesses(self, faces: Iterable[WallFace]) -> tuple[ScanKey, ...]:
        return self._keys(k for face in faces for surface in face.surfaces for k in surface.scans)

    def space(self, polygon: shapely.Polygon, faces: list[WallFace], doors: int) -> Space:
        kind = kind_of(polygon, doors)
        seen = sum(face.seen * float(lengths_of(face.ends)) for face in faces)
        return Space(
            self._id(kind),
            kind,
            shapely.transform(polygon, self._evidence.frame.apply),
            confidence=min(1.0, (seen + 0.9 * doors) / polygon.length),
            seen_by=self._witnesses(faces),
        )

    def wall(self, piece: WallPiece) -> Wall:
        surfaces = [surface for face in piece.faces for surface in face.surfaces]
        best = max(surfaces, key=lambda surface: surface.weight * surface.length)
        seen = max(face.seen for face in piece.faces)
        start, end = self._evidence.frame.apply(piece.ends)
        return Wall(
            as_point(start),
            as_point(end),
            self._id("wall"),
            thickness=piece.thickness,
            confidence=float(np.clip(seen * best.quality, 0, 1)),
            height=max(surface.high for surface in surfaces),
            verdict=Verdict(best.verdict),
            seen_by=self._witnesses(piece.faces),
        )

    def door(self, doorway: Doorway, spaces: list[Space]) -> Door:
        placed = moved(doorway, self._evidence.frame)
        return Door(
            placed.start,
            placed.end,
            self._id("door"),
            connects=tuple(space.id for space in spaces),
            closed=doorway.closed,
            seen_by=self._keys(doorway.scans) or spaces[-1].seen_by,
        )
