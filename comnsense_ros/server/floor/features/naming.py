"""Turning what was drawn into the plan's features."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import shapely

from comnsense_ros.core.geometry import as_point, moved
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.geometry.segments import lengths_of
from comnsense_ros.core.model.plan import Door, Fixture, Space, SpaceKind, Status, Wall
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.floor.evidence.gathering import Evidence
from comnsense_ros.server.floor.evidence.surfaces import Surface
from comnsense_ros.server.floor.features.doors import Passage
from comnsense_ros.server.floor.features.edges import Edge
from comnsense_ros.server.floor.features.thickness import WallPiece
from comnsense_ros.server.floor.features.tolerances import (
    COVERAGE,
    HIDDEN_EDGE,
    area_tolerance,
    face_sigma,
)
from comnsense_ros.server.floor.labelling.spaces import Outline


class Namer:
    """It gives features their ids, their witnesses and their place in the anchor's frame."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._numbers: Counter[str] = Counter()

    def _id(self, kind: str) -> str:
        self._numbers[kind] += 1
        return f"{kind}_{self._numbers[kind]}"

    def _keys(self, scans: Iterable[int]) -> tuple[ScanKey, ...]:
        return tuple(self._evidence.scans[scan].report.key for scan in sorted(set(scans)))

    def placed(self, polygon: shapely.Polygon) -> shapely.Polygon:
        return shapely.transform(polygon, self._evidence.frame.apply)

    def spaces(
        self,
        outlines: list[Outline],
        statuses: Mapping[int, Status],
        kinds: list[SpaceKind],
        edges: list[Edge],
        surfaces: list[Surface],
    ) -> dict[int, Space]:
        own: dict[int, list[Edge]] = defaultdict(list)
        for edge in edges:
            own[edge.space].append(edge)
        spaces = {}
        for k, status in statuses.items():
            polygon, kind = outlines[k].polygon, kinds[k] if status == "measured" else "room"
            seen = max(1 - sum(map(_hidden, own[k])) / polygon.length, 0.0)
            witnesses = (surfaces[index] for edge in own[k] for index in edge.surfaces)
            spaces[k] = Space(
                self._id(kind),
                kind,
                self.placed(polygon),
                status,
                confidence=seen if status == "measured" else (1 + seen) / 2,
                seen_by=self._keys(scan for surface in witnesses for scan in surface.scans),
                area_tolerance=round(area_tolerance(polygon.area, seen, own[k], surfaces), 3),
            )
        return spaces

    def wall(self, piece: WallPiece) -> Wall:
        surfaces = [surface for face in piece.faces for surface in face.surfaces]
        best = max(
            surfaces,
            key=lambda surface: surface.length * surface.weight / max(surface.quality, 0.01),
        )
        seen = max(face.seen for face in piece.faces)
        sigma = max(face_sigma(face.surfaces) for face in piece.faces)
        start, end = self._evidence.frame.apply(piece.ends)
        return Wall(
            as_point(start),
            as_point(end),
            self._id("wall"),
            thickness=piece.thickness,
            status="measured" if seen else "inferred",
            confidence=float(np.clip(seen * best.quality if seen else best.wallness / 2, 0, 1)),
            height=max(surface.high for surface in surfaces) if seen else 0.0,
            verdict=best.verdict,
            seen_by=self._keys(scan for surface in surfaces for scan in surface.scans if seen),
            tolerance=round(COVERAGE * (sigma if seen else HIDDEN_EDGE), 3),
        )

    def door(self, passage: Passage, spaces: Mapping[int, Space]) -> Door:
        placed = moved(passage, self._evidence.frame)
        own = [spaces[k] for k in passage.spaces if k in spaces]
        smallest = min(own, key=lambda space: space.outline.area)
        return Door(
            placed.start,
            placed.end,
            self._id("door"),
            connects=tuple(space.id for space in own),
            closed=passage.closed,
            seen_by=self._keys(passage.scans) or smallest.seen_by,
            confidence=round(passage.confidence, 3),
        )

    def obstacle(self, outline: shapely.Polygon) -> Fixture:
        return Fixture(self._id("obstacle"), "obstacle", self.placed(outline))


def _hidden(edge: Edge) -> float:
    known = [*edge.seen.tolist(), *map(list, edge.passages)]
    return sum(high - low for low, high in subtract((0.0, float(lengths_of(edge.ends))), known))
