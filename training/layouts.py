"""Layouts to learn from: generated offices, flats and halls, and real drawings."""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from numpy.random import Generator
from shapely import Polygon, affinity
from shapely.geometry import shape

Box = tuple[float, float, float, float]
_HALLWAYS = {"corridor", "lobby", "hall", "entrance"}
_SOLID = {"ps", "balcony", "elevator", None}


@dataclass(frozen=True)
class Area:
    outline: Polygon
    """It reaches to the centres of its walls."""
    use: str
    """One of hallway, office, living, bedroom, bath, closet and hall."""


def _halves(box: Box, axis: int, at: float, gap: float = 0.0) -> tuple[Box, Box, Box]:
    """The parts before, within and after a cut."""
    low, middle, high = list(box), list(box), list(box)
    low[axis + 2] = middle[axis] = at - gap / 2
    high[axis] = middle[axis + 2] = at + gap / 2
    return tuple(low), tuple(middle), tuple(high)


def _row(rng: Generator, box: Box, axis: int, module: float) -> Iterator[Box]:
    is_regular = rng.random() < 0.5
    while True:
        width = module * rng.choice([1, 1, 1, 1, 1, 1.5, 2, 2, 3, 5])
        width *= 1 if is_regular else rng.uniform(0.75, 1.3)
        if box[axis + 2] - box[axis] < width + 0.6 * module:
            yield box
            return
        room, _, box = _halves(box, axis, box[axis] + width)
        yield room


def office(rng: Generator) -> list[Area]:
    module, hallway = rng.uniform(2.2, 4.6), rng.uniform(1.3, 3.0)
    areas = []

    def fill(box: Box, along: int, first: bool) -> None:
        size = np.subtract(box[2:], box[:2])
        across = 1 - along
        if first or size[across] > 13:
            at = box[across] + size[across] * rng.uniform(0.38, 0.62)
            before, way, after = _halves(box, across, at, hallway * rng.uniform(0.9, 1.2))
            fire_door = way[along] + size[along] * rng.uniform(0.3, 0.7)
            parts = _halves(way, along, fire_door)[::2] if size[along] > 12 else [way]
            areas.extend(Area(shapely.box(*part), "hallway") for part in parts)
            for side in (before, after)[: 1 if rng.random() < 0.12 else 2]:
                fill(side, along, False)
        elif size[along] > 12 and rng.random() < 0.35:
            fill(box, across, True)
        else:
            is_ragged = rng.random() < 0.25
            for room in _row(rng, box, along, module):
                parts = [room]
                if rng.random() < (0.7 if size[across] > 7.5 else 0.12) and size[across] > 3.5:
                    at = room[across] + size[across] * rng.uniform(0.35, 0.65)
                    parts = list(_halves(room, across, at)[::2])
                areas.extend(
                    Area(shapely.box(*part), "office")
                    for part in parts
                    if rng.random() > (0.25 if is_ragged else 0.02)
                )

    fill(
        (0, 0, rng.uniform(16, 30), rng.choice([rng.uniform(9, 16), rng.uniform(14, 26)])), 0, True
    )
    scale = rng.uniform(1.2, 2.0) if rng.random() < 0.15 else 1  # laboratories and classrooms
    window = shapely.box(0, 0, 30, 28)
    areas = [
        replace(x, outline=affinity.scale(x.outline, scale, scale, origin=(0, 0)) & window)
        for x in areas
    ]
    areas = [one for one in areas if one.outline.area > 2]
    if rng.random() < 0.35:  # a lobby widens the hallway
        k = rng.integers(len(areas))
        if areas[k].outline.area > 25:
            areas[k] = replace(areas[k], use="hallway")
    return areas


def flat(rng: Generator) -> list[Area]:
    whole = (0.0, 0.0, rng.uniform(6, 14), rng.uniform(4.5, 10))
    areas = []

    def fill(box: Box, has_hall: bool, has_living: bool) -> None:
        size = np.subtract(box[2:], box[:2])
        axis = int(size[1] * rng.uniform(0.7, 1.4) > size[0])
        largest = rng.uniform(16, 40) if has_living else rng.choice([6, 12, 16, 20])
        if size.prod() < largest or size[axis] < 3.2:
            small = "bath" if size.prod() < 6.5 else "bedroom"
            areas.append(Area(shapely.box(*box), "living" if has_living else small))
            return
        at = box[axis] + rng.uniform(1.5, size[axis] - 1.5)
        gap = rng.uniform(1.0, 1.8) if has_hall and size[axis] > 5 and rng.random() < 0.7 else 0
        if gap:
            at = box[axis] + rng.uniform(1.6 + gap / 2, size[axis] - 1.6 - gap / 2)
        before, way, after = _halves(box, axis, at, gap)
        if gap and size[1 - axis] > 4.5 and rng.random() < 0.6:  # a room takes the hall's end
            end, _, way = _halves(way, 1 - axis, way[1 - axis] + rng.uniform(1.6, 2.6))
            areas.append(Area(shapely.box(*end), "bath" if gap > 1.3 else "closet"))
        if gap:
            areas.append(Area(shapely.box(*way), "hallway"))
        larger = at > box[axis] + size[axis] / 2
        fill(before, has_hall and not gap and not larger, has_living and larger)
        fill(after, has_hall and not gap and larger, has_living and not larger)

    fill(whole, True, True)
    return [one for one in areas if one.use in ("living", "hallway") or rng.random() > 0.1]


def hall(rng: Generator) -> list[Area]:
    """One large space: a warehouse, a garage, a ward or an open office, with a few side rooms."""
    box = (0.0, 0.0, rng.uniform(9, 28), rng.uniform(7, 22))
    use, side = rng.choice(["hall", "hall", "office"]), []
    if rng.random() < 0.6:
        strip = _halves(box, 1, rng.uniform(2.2, 4))[0]
        side = [shapely.box(*room) for room in _row(rng, strip, 0, 3) if rng.random() < 0.6]
    main = shapely.box(*box) - shapely.union_all(side)
    return [Area(main, use), *(Area(room, "office") for room in side)]


def single_room(rng: Generator) -> list[Area]:
    outline = shapely.box(0, 0, rng.uniform(2.5, 11), rng.uniform(2.5, 8))
    return [Area(outline, rng.choice(["office", "living", "bedroom"]))]


@cache
def _drawings(path: Path) -> list[bytes]:
    with gzip.open(path) as file:
        return file.readlines()


def _spaces(rng: Generator, path: Path) -> list[tuple[Polygon, str | None]]:
    lines = _drawings(path)
    features = json.loads(lines[rng.integers(len(lines))])["features"]
    spaces = (one for one in features if one["properties"]["kind"] == "space")
    return [(shape(one["geometry"]).buffer(0), one["properties"]["use"]) for one in spaces]


def drawn_home(rng: Generator, folder: Path) -> list[Area]:
    uses = {"corridor": "hallway", "living_room": "living", "kitchen": "living"}
    uses |= {"bedroom": "bedroom", "closet": "closet"}
    x, y = rng.uniform(1.0, 1.45, 2)
    return [
        Area(affinity.scale(outline, x, y, origin=(0, 0)), uses.get(use, "bath"))
        for outline, use in _spaces(rng, folder / "homes.jsonl.gz")
        if use not in _SOLID or outline.area > 6
    ]


def drawn_floor(rng: Generator, folder: Path) -> list[Area]:
    """A part of an office or a school, scaled so that its rooms have a usual size."""
    spaces = _spaces(rng, folder / rng.choice(["offices.jsonl.gz", "schools.jsonl.gz"]))
    scale = np.sqrt(rng.uniform(11, 36) / np.median([outline.area for outline, _ in spaces]))
    middle = spaces[rng.integers(len(spaces))][0].centroid
    window = middle.buffer(rng.uniform(9, 13) / scale, cap_style="square")
    areas = []
    for outline, use in spaces:
        if (part := outline & window).area > (0 if use in _HALLWAYS else 0.6 * outline.area):
            scaled = affinity.scale(part.simplify(0.25 / scale), scale, scale, origin=(0, 0))
            areas.append(Area(scaled, "hallway" if use in _HALLWAYS else "office"))
    return areas


def _with_odd_shapes(rng: Generator, areas: list[Area]) -> list[Area]:
    """Bays, cut corners, and rooms that take a corner of their neighbour."""
    areas = list(areas)
    for k in rng.permutation(len(areas))[: rng.poisson(len(areas) / 5)]:
        corners = shapely.get_coordinates(areas[k].outline)
        if not len(corners):
            continue
        at, luck = rng.integers(len(corners) - 1), rng.random()
        if luck < 0.25:
            radius = min(np.linalg.norm(corners[at + 1] - corners[at]) / 2, rng.uniform(1, 3))
            extra = shapely.Point(corners[at : at + 2].mean(axis=0)).buffer(radius, quad_segs=5)
            extra -= shapely.union_all([one.outline for one in areas])
        elif luck < 0.4:
            cut = shapely.Point(corners[at]).buffer(rng.uniform(0.8, 2), quad_segs=1)
            areas[k] = replace(areas[k], outline=areas[k].outline - cut)
            continue
        else:
            x, y = corners[at]
            u, v = rng.choice([-1, 1], 2) * rng.uniform(0.5, 2.2, 2)
            extra = shapely.box(min(x, x + u), min(y, y + v), max(x, x + u), max(y, y + v))
            extra -= shapely.union_all([one.outline for one in areas if one.use == "hallway"])
        areas = [replace(one, outline=one.outline - extra) for one in areas]
        areas[k] = replace(areas[k], outline=(areas[k].outline | extra.buffer(1e-3, 1)))
    return areas


def _with_wing(rng: Generator, areas: list[Area]) -> list[Area]:
    """The far part of the building turns about a point."""
    left, bottom, right, top = shapely.total_bounds([one.outline for one in areas])
    pivot, angle = ((left + right) / 2, (bottom + top) / 2), rng.uniform(8, 60)
    near = shapely.box(-99, -99, pivot[0], 99)
    near = affinity.rotate(near, angle / 2, pivot)
    turned = [
        replace(one, outline=affinity.rotate(one.outline, angle, pivot) - near) for one in areas
    ]
    return [replace(one, outline=one.outline & near) for one in areas] + turned


def any_layout(rng: Generator, drawings: Path) -> list[Area]:
    makers = [office, flat, hall, single_room, drawn_home, drawn_floor]
    maker = makers[rng.choice(len(makers), p=[0.38, 0.25, 0.08, 0.03, 0.14, 0.12])]
    if maker in (drawn_home, drawn_floor):
        areas = maker(rng, drawings)
    else:
        areas = _with_odd_shapes(rng, maker(rng))
        if maker is office and rng.random() < 0.15:
            areas = _with_wing(rng, areas)
    parts = ((part, one.use) for one in areas for part in shapely.get_parts(one.outline))
    return [Area(p, use) for p, use in parts if p.area > 0.6 and not p.buffer(-0.25).is_empty]
