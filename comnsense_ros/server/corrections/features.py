"""One way to treat all the features of a level."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Segment, as_point
from comnsense_ros.core.geometry.segments import PARALLEL
from comnsense_ros.core.model.plan import (
    Door,
    Fixture,
    Level,
    Passage,
    Space,
    Station,
    Wall,
    Window,
    Zone,
)

Feature = Space | Wall | Door | Passage | Window | Fixture | Station | Zone
Group = Literal["spaces", "walls", "doors", "windows", "fixtures", "openings", "stations", "zones"]
GROUPS: tuple[Group, ...] = get_args(Group)
LINES: tuple[Group, ...] = ("walls", "doors", "openings")
"""These follow from the graph."""

_SAME_LINE = 0.3  # m; a face lies this far from the centre of a thick wall
_SHARED = 0.4  # of the smaller of two shapes, if they are to be one feature


def features_of(level: Level) -> Iterator[tuple[Group, Feature]]:
    return ((group, feature) for group in GROUPS for feature in getattr(level, group))


def shape_of(feature: Feature) -> LineString | Polygon:
    if isinstance(feature, Station):
        return shapely.Point(feature.at).buffer(_SAME_LINE, quad_segs=2)
    return LineString(feature.ends) if isinstance(feature, Segment) else feature.outline


def kind_of(feature: Feature) -> str:
    if isinstance(feature, Passage):
        return "opening"
    return type(feature).__name__.lower() if isinstance(feature, Segment) else feature.kind


def segment_of(line: BaseGeometry) -> Segment:
    start, end = shapely.get_coordinates(line)
    return Segment(as_point(start), as_point(end))


def rewritten(level: Level, group: Group, rewrite: Callable[[Any], Sequence[Feature]]) -> Level:
    """The level with each feature of a group replaced by none, one or several."""
    members: dict[str, Any] = {
        group: tuple(new for old in getattr(level, group) for new in rewrite(old))
    }
    return replace(level, **members)


def swapped(level: Level, group: Group, old: Feature, *new: Feature) -> Level:
    return rewritten(level, group, lambda one: new if one.id == old.id else [one])


def added(level: Level, group: Group, feature: Feature) -> Level:
    members: dict[str, Any] = {group: (*getattr(level, group), feature)}
    return replace(level, **members)


def renumbered(level: Level, ids: Mapping[str, str]) -> Level:
    """Doors, openings and the graph call the spaces by their new ids too."""

    def follow(one: Feature) -> Feature:
        new: dict[str, Any] = {"id": ids.get(one.id, one.id)}
        if isinstance(one, Door | Passage):
            new["connects"] = tuple(ids.get(id_, id_) for id_ in one.connects)
        return one if new.items() <= vars(one).items() else type(one)(**vars(one) | new)

    if all(old == new for old, new in ids.items()):
        return level
    groups: dict[str, Any] = {group: tuple(map(follow, getattr(level, group))) for group in GROUPS}
    return replace(level, graph=level.graph.relabelled(ids), **groups)


def counterparts(
    old: Sequence[BaseGeometry], new: Sequence[BaseGeometry], least: float = 0.0
) -> dict[int, int]:
    """For each new shape, the old one that it continues. The best overlaps are paired first.

    The shapes are all lines or all polygons, and `least` bounds their intersection over union.
    """
    if not (len(old) and len(new)):
        return {}
    before, after = np.array(old, dtype=object), np.array(new, dtype=object)
    are_lines = isinstance(old[0], LineString)
    if are_lines:
        before, after = (shapely.buffer(s, _SAME_LINE, cap_style="flat") for s in (before, after))
    i, j = shapely.STRtree(after).query(before, predicate="intersects")
    shared = shapely.area(shapely.intersection(before[i], after[j]))
    sizes = np.array([shapely.area(before[i]), shapely.area(after[j])])
    overlap = shared / (sizes.sum(axis=0) - shared)
    fits = (shared >= _SHARED * sizes.min(axis=0)) & (overlap >= least)
    if are_lines:
        cosines = np.array(
            [
                segment_of(old[a]).direction @ segment_of(new[b]).direction
                for a, b in zip(i, j, strict=True)
            ]
        )
        fits &= np.abs(cosines) > PARALLEL
        overlap[cosines < 0] *= 0.7  # the two faces of a wall run opposite ways
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for k in np.argsort(-overlap, kind="stable"):
        if fits[k] and j[k] not in pairs and i[k] not in taken:
            pairs[int(j[k])] = int(i[k])
            taken.add(int(i[k]))
    return pairs
