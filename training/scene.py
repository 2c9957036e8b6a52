"""A layout built as rasters: its walls, doors, glazing and furniture."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np
import shapely
from numpy.random import Generator
from PIL import Image, ImageDraw
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Pose2, left_of
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, ring_edges
from training.furniture import Piece, furnish
from training.layouts import Area

PIXEL = 0.05  # m
WALL = 30  # dm high
_BORDER = 2.5  # m


class Part(IntEnum):
    NONE = 0
    WALL = 1
    DOORWAY = 2
    GLASS = 3
    MIRROR = 4


@dataclass(frozen=True, eq=False)
class Doorway:
    ends: Floats
    spaces: tuple[int, int]
    has_leaf: bool


class Scene:
    """`space` numbers the floor from 1, `part` holds the building, and `height` all that stands."""

    def __init__(self, rng: Generator, areas: list[Area], turn: float) -> None:
        self._rng, self.turn = rng, Pose2(yaw=turn)
        self.is_home = any(one.use in ("living", "bedroom") for one in areas)
        points = shapely.get_coordinates([one.outline for one in areas])
        self._middle = points.mean(axis=0)
        self._bend = rng.normal(0, 0.0015, 2) * (rng.random() < 0.4)
        self._corner = np.zeros(2)
        self._corner = (self.place(points).min(axis=0) - _BORDER) - rng.random(2)
        side = int((self.place(points).max() + _BORDER) / PIXEL) // 4 * 4 + 4
        images = [Image.new("L", (side, side)) for _ in range(4)]
        self._space, self._part, self._height, self._tops = map(ImageDraw.Draw, images)
        self.areas, self.doorways, self.inner_glazing, self._fixed = areas, [], [], []
        self._build()
        self.space, self.part, self.height, self.tops = map(np.array, images)

    def place(self, points: Floats) -> Floats:
        """From the layout's frame to the rasters', with the bend that drift gives a map."""
        points = points - self._middle
        return self.turn.apply(points + self._bend * points[..., ::-1] ** 2) - self._corner

    def _paint(self, draw: ImageDraw.ImageDraw, shape: BaseGeometry | Floats, value: int) -> None:
        if isinstance(shape, np.ndarray):
            draw.polygon((self.place(shape) / PIXEL).ravel().tolist(), value)
            return
        for part in shapely.get_parts(shape):
            if part.area > 0:
                # The fill reaches half a pixel past the outline.
                ring = part.buffer(-PIXEL / 2, join_style="mitre").segmentize(3.0)
                for own in shapely.get_parts(ring):
                    for hole in [own, *map(shapely.Polygon, own.interiors)][: 9 * bool(own.area)]:
                        self._paint(
                            draw, shapely.get_coordinates(hole.exterior), value * (hole is own)
                        )

    def _build(self) -> None:
        rng = self._rng
        self.areas, stubs = _merged(rng, self.areas)
        half = rng.choice([0.03, 0.05, 0.06, 0.08, 0.12, 0.2], p=[0.15, 0.25, 0.25, 0.2, 0.1, 0.05])
        half *= 1.6 if half > 0.15 and not self.is_home and rng.random() < 0.4 else 1
        self.half_wall = half
        floors = [_inset(rng, one, half, self.is_home) for one in self.areas]
        whole = shapely.union_all(
            shapely.buffer([one.outline for one in self.areas], 0.05, quad_segs=1)
        )
        shell = whole.buffer(max(half, 0.08), join_style="mitre", mitre_limit=2)
        stubs = [stub.buffer(max(half, 0.05), cap_style="flat") for stub in stubs]
        self._paint(self._part, shell, Part.WALL)
        self._paint(self._height, shell, WALL)
        order = np.argsort([-shapely.Polygon(one.outline.exterior).area for one in self.areas])
        for k in order:
            self._paint(self._space, floors[k], int(k) + 1)
        floor = np.array(self._space._image) > 0
        for draw in self._part, self._height:
            draw.bitmap((0, 0), Image.fromarray(floor), 0)
        for stub in stubs:
            self._paint(self._part, stub, Part.WALL)
            self._paint(self._height, stub, WALL)
        self._glaze(whole)
        self._connect()
        self._wall = np.array(self._part._image) > 0
        clearance = [shapely.LineString(one.ends).buffer(0.75, 2) for one in self.doorways]
        clutter = rng.choice([0, 0.4, 0.8, 1.3, 2.2], p=[0.08, 0.15, 0.27, 0.3, 0.2])
        for area, own in zip(self.areas, floors, strict=True):
            for piece in furnish(rng, area.use, own, clearance, clutter):
                self._put(piece)

    def _put(self, piece: Piece) -> None:
        self._paint(self._tops if piece.is_raised else self._height, piece.corners, piece.height)

    def _glaze(self, whole: BaseGeometry) -> None:
        """Windows, glass fronts and mirrors are painted over the walls, and masked later."""
        rng = self._rng
        share = rng.choice([0, 0, 0.15, 0.5])
        for ring in shapely.get_rings(shapely.get_parts(whole.simplify(0.1))):
            for ends in ring_edges(shapely.get_coordinates(ring)[:-1]):
                at, length = rng.uniform(0.3, 2), float(lengths_of(ends))
                while at + (width := rng.uniform(0.6, 3)) < length - 0.3:
                    if rng.random() < share:
                        kind = Part.MIRROR if rng.random() < 0.12 else Part.GLASS
                        self._fixed.append((_stretch(ends, at, at + width), kind))
                    at += width + rng.uniform(0.15, 1.5)

    def _glaze_partition(self, ends: Floats | None) -> None:
        """A laser passes through glass, and under a partition that stands on feet."""
        if ends is not None and (length := float(lengths_of(ends))) > 2.5:
            for _ in range(self._rng.integers(1, 3)):
                width = self._rng.uniform(0.1, 0.45) * length
                at = self._rng.uniform(0.2, length - width - 0.2)
                self._fixed.append((_stretch(ends, at, at + width), Part.GLASS))

    def _connect(self) -> None:
        """Rooms open onto hallways, or else onto any neighbour that can be reached."""
        rng, areas = self._rng, self.areas
        outlines = np.array([one.outline for one in areas])
        pairs = [
            (a, b) for a, b in shapely.STRtree(outlines).query(outlines, "dwithin", 0.15).T if a < b
        ]
        hub = {"hallway": 2.0, "hall": 2.0, "living": 1.2, "bath": -0.5}
        pairs.sort(key=lambda pair: rng.random() - sum(hub.get(areas[k].use, 0) for k in pair))
        group = list(range(len(areas)))
        width = rng.uniform(0.65, 1.0) if self.is_home else rng.uniform(0.75, 1.2)
        open_fronts = rng.choice([0.02, 0.15, 0.5], p=[0.6, 0.25, 0.15])
        through_doors, glazed = rng.choice([0.05, 0.15, 0.5]), rng.choice([0, 0.1, 0.35])
        for a, b in pairs:
            uses = {areas[a].use, areas[b].use}
            again = 0.04 if "bath" in uses else 0.6 if "hallway" in uses else 0.12
            if uses == {"office"}:
                again = through_doors
                if rng.random() < glazed:
                    self._glaze_partition(_shared(outlines[a], outlines[b]))
            if (group[a] == group[b] and rng.random() > again) or (
                ends := _shared(outlines[a], outlines[b])
            ) is None:
                continue
            length, luck = float(lengths_of(ends)), rng.random()
            is_open = "living" in uses and uses <= {"living", "hallway"} and luck < 0.55
            is_front = uses == {"office", "hallway"} and length < 5 and rng.random() < open_fronts
            is_open |= is_front
            own = rng.uniform(1.1, 1.9) if luck > 0.88 else width * rng.uniform(0.9, 1.1)
            if uses == {"hallway"}:
                own = min(length - rng.uniform(0.4, 1.0), 2.0)
            elif is_front:
                own = length - 2 * self.half_wall - rng.choice([0, 0, rng.uniform(0, length / 2)])
            elif is_open and length < 2.4:
                own = length - 2 * self.half_wall
            elif is_open:
                own = rng.uniform(0.9, 2.2)
            own = min(own, length - 2 * self.half_wall)
            if own < 0.6:
                continue
            slack = length - own - 2 * self.half_wall
            for at in (
                slack * rng.beta(0.6, 0.6, 1 + (length > 7 and rng.random() < 0.5)) + self.half_wall
            ):
                self.doorways.append(Doorway(_stretch(ends, at, at + own), (a, b), not is_open))
            if 0.1 < luck < 0.16 and length > 3 and not self.is_home:
                self.inner_glazing.append(_stretch(ends, 0.3, length - 0.3))
                posts = np.linspace(0.3, length - 0.3, int(length / rng.uniform(0.9, 1.5)) + 1)
                panes = (_stretch(ends, low + 0.05, high - 0.05) for low, high in pairwise(posts))
                self._fixed += [(pane, Part.GLASS) for pane in panes]
            group = [group[a] if one == group[b] else one for one in group]

    def open_up(self, is_open: list[bool], glass_is_clear: bool) -> None:
        """Cut the glazing and the open doorways into the walls, and hang the leaves."""
        rng = self._rng
        image = Image.new("L", self.part.shape)
        draw = ImageDraw.Draw(image)
        for ends, kind in self._fixed if glass_is_clear else ():
            self._paint(draw, _band(ends, 0.3), kind)
        for doorway, opened in zip(self.doorways, is_open, strict=True):
            self._paint(draw, _band(doorway.ends, 0.7), Part.DOORWAY if opened else Part.WALL)
        cut = np.array(image) * self._wall
        self.part = np.where(cut > 0, cut, self.part)
        self.height[(cut == Part.DOORWAY) | (cut == Part.GLASS)] = 0
        leaves = Image.fromarray(self.height)
        draw, share = ImageDraw.Draw(leaves), rng.choice([0, 0.5, 0.9])
        for doorway, opened in zip(self.doorways, is_open, strict=True):
            hinge, latch = doorway.ends[:: rng.choice([-1, 1])]
            if opened and doorway.has_leaf and rng.random() < share:
                swing = rng.choice([-1, 1]) * rng.choice(
                    [rng.normal(1.6, 0.1), rng.uniform(0.9, 2.8)]
                )
                leaf = Pose2(yaw=swing).rotate(directions_of(np.array([hinge, latch]))) * 0.85
                draw.line(
                    (self.place(np.array([hinge, hinge + leaf])) / PIXEL).ravel().tolist(), 21
                )
        self.height = np.maximum(self.height, np.array(leaves))


def _stretch(ends: Floats, low: float, high: float) -> Floats:
    return ends[0] + np.outer([low, high], directions_of(ends))


def _band(ends: Floats, half: float) -> Floats:
    across = left_of(directions_of(ends)) * half
    return np.concatenate([ends - across, ends[::-1] + across])


def _shared(first: BaseGeometry, second: BaseGeometry) -> Floats | None:
    """The longest straight wall between two areas."""
    shared = shapely.line_merge(first.boundary & second.buffer(0.12, 1, join_style="mitre"))
    lines = (shapely.get_coordinates(line) for line in shapely.get_parts(shared.simplify(0.15)))
    edges = [edge for line in lines for edge in ring_edges(line)[:-1]]
    return max(edges, key=lengths_of) if edges else None


def _merged(rng: Generator, areas: list[Area]) -> tuple[list[Area], list[BaseGeometry]]:
    """Hallways join, and so do some rooms, which may keep stubs of the wall between them."""
    merged: list[Area] = []
    stubs = []
    for area in areas:
        for other in [one for one in merged if one.outline.dwithin(area.outline, 0.1)]:
            uses = {area.use, other.use}
            chance = {"hallway": 0.82, "office": 0.04, "living": 0.6}.get(area.use, 0)
            if len(uses) > 1:
                chance = 0.12 * (uses == {"living", "bedroom"})
            ends = _shared(area.outline, other.outline) if rng.random() < chance else None
            if ends is None or (length := float(lengths_of(ends))) < (1 if chance > 0.8 else 2.2):
                continue
            grown = shapely.buffer([area.outline, other.outline], 0.1, join_style="mitre")
            both = shapely.union_all(grown).buffer(-0.1, join_style="mitre")
            if isinstance(both, shapely.Polygon):
                merged.remove(other)
                area = Area(both, "living" if "living" in uses else area.use)
                if length > 3 and rng.random() < 0.5:
                    stub = _stretch(ends[:: rng.choice([-1, 1])], 0, rng.uniform(0.3, length - 2.4))
                    stubs.append(shapely.LineString(stub))
        merged.append(area)
    return _without_closets(rng, merged), stubs


def _without_closets(rng: Generator, areas: list[Area]) -> list[Area]:
    """A closet stays shut, so it is a block that nobody sees into."""
    return [one for one in areas if one.use != "closet" or rng.random() < 0.15] or areas


def _inset(rng: Generator, area: Area, half: float, is_home: bool) -> BaseGeometry:
    floor = area.outline.buffer(-half, join_style="mitre")
    if not is_home and area.use == "hallway" and rng.random() < 0.2:  # thick, load-bearing walls
        narrow = floor.buffer(-rng.uniform(0.1, 0.5), join_style="mitre")
        floor = narrow if narrow.area > 0.5 * floor.area else floor
    edges = ring_edges(shapely.get_coordinates(area.outline.exterior)[:-1])
    for ends in edges[rng.random(len(edges)) < 0.08] if area.outline.area > 9 else ():
        floor -= shapely.Polygon(_band(ends, half + rng.uniform(0.05, 0.25)))
    return max(shapely.get_parts(floor), key=shapely.area, default=floor)
