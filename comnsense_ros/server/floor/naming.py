"""Turning what was drawn into the plan's features."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
import shapely

from comnsense_ros.core.geometry import as_point, moved
from comnsense_ros.core.geometry.segments import lengths_of
from comnsense_ros.core.model.plan import Door, Level, Space, SpaceKind, Wall
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.floor.doors import Passage
from comnsense_ros.server.floor.evidence import Evidence
from comnsense_ros.server.floor.thickness import WallPiece
from comnsense_ros.server.floor.walls import WallFace


class Namer:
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

    def spaces(
        self,
        polygons: list[shapely.Polygon],
        kinds: list[SpaceKind],
        faces: list[WallFace],
        doors: list[Passage],
    ) -> tuple[Space, ...]:
        own: list[list[WallFace]] = [[] for _ in polygons]
        seen = [0.0] * len(polygons)
        for face in faces:
            if face.space is not None:
                own[face.space].append(face)
                seen[face.space] += face.seen * float(lengths_of(face.ends))
        for door in doors:
            for space in door.spaces:
                seen[space] += door.length
        return tuple(
            Space(
                self._id(kind),
                kind,
                shapely.transform(polygon, self._evidence.frame.apply),
                confidence=min(1.0, seen[k] / polygon.length),
                seen_by=self._witnesses(own[k]),
            )
            for k, (polygon, kind) in enumerate(zip(polygons, kinds, strict=True))
        )

    def wall(self, piece: WallPiece) -> Wall:
        surfaces = [surface for face in piece.faces for surface in face.surfaces]
        best = max(
            surfaces,
            key=lambda surface: surface.length * surface.weight / max(surface.quality, 0.01),
        )
        seen = max(face.seen for face in piece.faces)
        start, end = self._evidence.frame.apply(piece.ends)
        return Wall(
            as_point(start),
            as_point(end),
            self._id("wall"),
            thickness=piece.thickness,
            confidence=float(np.clip(seen * best.quality, 0, 1)),
            height=max(surface.high for surface in surfaces),
            verdict=best.verdict,
            seen_by=self._witnesses(piece.faces),
        )

    def door(self, passage: Passage, spaces: Sequence[Space]) -> Door:
        placed, own = moved(passage, self._evidence.frame), [spaces[k] for k in passage.spaces]
        smallest = min(own, key=lambda space: space.outline.area)
        return Door(
            placed.start,
            placed.end,
            self._id("door"),
            connects=tuple(space.id for space in own),
            closed=passage.closed,
            seen_by=self._keys(passage.scans) or smallest.seen_by,
        )
