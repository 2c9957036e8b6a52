"""What each stretch of a wall's line is: wall that was seen, hidden wall, a door or an opening."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Ints, as_point, left_of
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    relative,
)
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph, Traits
from comnsense_ros.core.model.report import OpeningKind
from comnsense_ros.server.layout.prior import Label
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.sides import Sides

STEP = 0.05  # m
NARROWEST = 0.5  # m of a passage
SINGLE_DOOR = 1.3  # m; a wider passage is a door only between jambs or under a lintel
JAMB = 0.15  # m
HIDDEN = 1.0  # m; a shorter gap in a seen wall is not set apart
COVERAGE = 1.96  # standard deviations
HIDDEN_SIGMA = 0.3  # m, of a wall that nobody saw
_SEEN, _UNSEEN, _PASSAGE = -1, -2, -3


@dataclass(frozen=True, eq=False)
class _Profile:
    """Samples along a run. A state of 0 or more is the number of a reported opening."""

    halves: list[int]
    stops: Floats
    """Where its edges begin and end."""
    at: Floats
    states: Ints
    doorway: Floats
    is_walked: Bools
    faces: Ints
    spans: Floats
    reported: Ints
    reported_spans: Floats


class Stretcher:
    """It cuts the graph's edges where their kind changes, and gives each its traits."""

    def __init__(
        self, graph: FloorGraph, sides: Sides, scene: Scene, hallways: set[str], widest_door: float
    ) -> None:
        self._graph, self._sides, self._scene = graph, sides, scene
        self._hallways, self._widest = hallways, widest_door
        self._lengths = lengths_of(graph.half_ends)
        self._first = np.searchsorted(sides.halves, np.arange(len(self._lengths) + 1))
        self._lines = np.reshape(
            [(graph.half_ends[run[0], 0], graph.half_ends[run[-1], 1]) for run in graph.runs],
            (-1, 2, 2),
        )
        self._reported = abreast(self._lines, ends_of(scene.openings), THICKEST_WALL * 0.7)
        run, step = near_pairs(self._lines, scene.steps, 0.0)
        along, off = relative(self._lines[run], scene.steps[step])
        share = np.abs(off[:, 0]) / np.maximum(np.abs(off).sum(axis=1), 1e-9)
        self._crossings = run, along[:, 0] + share * (along[:, 1] - along[:, 0])
        self._through = scene.patch.seen_through.astype(np.float32)

    def edges(self) -> Iterator[Edge]:
        for number in range(len(self._lines)):
            yield from self._cut(self._profile(number))

    def _profile(self, number: int) -> _Profile:
        scene, sides, halves, line = (
            self._scene,
            self._sides,
            self._graph.runs[number],
            self._lines[number],
        )
        stops = np.r_[0, self._lengths[halves].cumsum()]
        count = max(round(stops[-1] / STEP), 1)
        at = (np.arange(count) + 0.5) * stops[-1] / count
        half = np.array(halves)[np.searchsorted(stops, at) - 1]
        faces, spans = self._faces_on(halves, stops)
        is_covered = ((spans[:, :1] <= at) & (at <= spans[:, 1:])).any(axis=0)

        direction = directions_of(line)
        left, right = sides.offsets[half], -sides.offsets[half ^ 1]
        across = np.stack([left, (left + right) / 2, right])[..., None] * left_of(direction)
        spots = line[0] + at[:, None] * direction + across
        struck = scene.sample(scene.patch.struck, spots).max(axis=0)
        is_clear = scene.sample(self._through, spots).min(axis=0) > 0.5
        wall = scene.sample(scene.prior[Label.WALL], spots[1])
        doorway = scene.sample(scene.prior[Label.DOORWAY], spots[1])
        was_passed = scene.sample(scene.seen, spots).min(axis=0) > 0.5
        is_open = ((wall < doorway) & was_passed) | ((wall < 0.3) & is_clear)
        is_open &= ~is_covered | is_clear

        run, places = self._crossings
        places = places[slice(*np.searchsorted(run, [number, number + 1]))]
        is_walked = (np.abs(at - places[:, None]) <= STEP).any(axis=0)
        forced = ndimage.binary_dilation(
            is_walked & ~is_open, iterations=round(NARROWEST / 2 / STEP)
        )
        is_open = _tidied(is_open | forced, 2 * STEP, NARROWEST, is_walked)
        is_seen = _tidied((is_covered | (struck > 0.5)) & ~is_open, HIDDEN, 2 * JAMB, is_covered)
        states = np.where(is_open, _PASSAGE, np.where(is_seen, _SEEN, _UNSEEN))
        own = slice(*np.searchsorted(self._reported[0], [number, number + 1]))
        reported, reported_spans = self._reported[1][own], self._reported[2][own]
        profile = _Profile(
            halves, stops, at, states, doorway, is_walked, faces, spans, reported, reported_spans
        )
        self._hang_doors(profile, half)
        for low, high in _spans(states == _UNSEEN):  # a jamb belongs to its door
            if (high - low) * STEP < HIDDEN / 2 and high - low < count:
                states[low:high] = _SEEN if is_seen.any() or is_open.any() else _UNSEEN
        return profile

    def _faces_on(self, halves: list[int], stops: Floats) -> tuple[Ints, Floats]:
        sides, faces, spans = self._sides, [], []
        for half, (low, high) in zip(halves, pairwise(stops), strict=True):
            left, right = (
                slice(self._first[one], self._first[one + 1]) for one in (half, half ^ 1)
            )
            faces += [sides.faces[left], sides.faces[right]]
            spans += [low + sides.spans[left], high - sides.spans[right, ::-1]]
        return np.concatenate(faces), np.concatenate(spans)

    def _hang_doors(self, profile: _Profile, half: Ints) -> None:
        """A device that reported a doorway knew its jambs best, and alone can see a closed door."""
        openings = [self._scene.openings[k] for k in profile.reported]
        spans, states, at = profile.reported_spans, profile.states, profile.at
        widths = spans[:, 1] - spans[:, 0]
        is_door = (widths > NARROWEST) & (widths < self._widest + 2 * STEP)
        is_door &= np.array([one.kind != OpeningKind.WINDOW for one in openings], bool)
        ranks = [(one.kind == OpeningKind.CLOSED, not one.lintel, one.length) for one in openings]
        for k in sorted(np.flatnonzero(is_door).tolist(), key=ranks.__getitem__):
            is_like = is_door & (np.abs(spans - spans[k]).max(axis=1) < 2 * JAMB)
            low, high = np.median(spans[is_like], axis=0)
            inside, opening = (low < at) & (at < high), openings[k]
            middle = half[inside][inside.sum() // 2]
            on_hallway = self._hallways.intersection(self._graph.edges[middle // 2].spaces)
            is_passage = np.mean(states[inside] == _PASSAGE) > 0.3
            is_shut = opening.kind == OpeningKind.CLOSED
            if is_shut == is_passage and not (opening.lintel and not is_shut):
                continue
            if (states[inside] >= 0).any() or not (is_passage or opening.lintel or on_hallway):
                continue
            for first, last in _spans(states == _PASSAGE):
                rest = (last - first - inside[first:last].sum()) * STEP
                if inside[first:last].any() and rest < NARROWEST:
                    states[first:last] = _UNSEEN
                    inside[first:last] |= ndimage.binary_dilation(profile.is_walked)[first:last]
                elif inside[first:last].any() and not opening.lintel:
                    break
            else:
                states[inside] = k

    def _cut(self, profile: _Profile) -> Iterator[Edge]:
        states, stops = profile.states, profile.stops
        changes = np.r_[0, np.flatnonzero(np.diff(states)) + 1, len(states)]
        traits = [self._traits(profile, low, high) for low, high in pairwise(changes.tolist())]
        cuts = changes * stops[-1] / len(states)
        is_open = (states == _PASSAGE).mean() > 0.8 and all(one.kind != "door" for one in traits)
        for half, (low, high) in zip(profile.halves, pairwise(stops), strict=True):
            edge = self._graph.half_edge(half)
            offsets = [float(self._sides.offsets[one]) for one in (half, half ^ 1)]
            if is_open and np.isinf(self._sides.sigmas[[half, half ^ 1]]).all():
                offsets = [0.0, 0.0]
            inner = cuts[(cuts > low + STEP) & (cuts < high - STEP)]
            points = [
                edge.start,
                *(as_point(edge.start + (x - low) * edge.direction) for x in inner),
                edge.end,
            ]
            for (start, end), span in zip(
                pairwise(points), pairwise([low, *inner, high]), strict=True
            ):
                own = traits[np.searchsorted(cuts, sum(span) / 2) - 1]
                yield Edge(start, end, edge.spaces, (offsets[0], offsets[1]), own)

    def _traits(self, profile: _Profile, first: int, last: int) -> Traits:
        scene, state = self._scene, int(profile.states[first])
        low, high = profile.at[first] - STEP / 2, profile.at[last - 1] + STEP / 2
        if state == _UNSEEN:
            return Traits(tolerance=round(COVERAGE * HIDDEN_SIGMA, 3))
        shared = np.minimum(profile.spans[:, 1], high) - np.maximum(profile.spans[:, 0], low)
        faces = profile.faces[shared > (0 if state == _SEEN else -HIDDEN / 2)]
        seen_by = tuple(sorted({scene.face_keys[k] for k in faces}))
        if state == _SEEN:
            halves = np.array(profile.halves)[
                (profile.stops[:-1] < high) & (profile.stops[1:] > low)
            ]
            sigma = min(self._sides.sigmas[np.r_[halves, halves ^ 1]].min(), scene.grid.cell)
            if not len(faces):
                return Traits(
                    "wall", "measured", 0.5, tolerance=round(COVERAGE * scene.grid.cell, 3)
                )
            best = scene.faces[faces[np.argmax(shared[shared > 0])]]
            is_covered = (
                (profile.spans[:, :1] <= profile.at[first:last])
                & (profile.at[first:last] <= profile.spans[:, 1:])
            ).any(axis=0)
            confidence = round(float(max(is_covered.mean(), 0.6)) * best.quality, 3)
            height = max(scene.faces[k].high for k in faces)
            return Traits(
                "wall",
                "measured",
                confidence,
                seen_by,
                height,
                best.verdict,
                round(COVERAGE * float(sigma), 3),
            )
        spans = profile.reported_spans
        own = profile.reported[(spans.mean(axis=1) > low) & (spans.mean(axis=1) < high)].tolist()
        reported = [scene.openings[k] for k in own if scene.openings[k].kind != OpeningKind.WINDOW]
        has_lintel, is_walked = (
            any(one.lintel for one in reported),
            profile.is_walked[first:last].any(),
        )
        has_jamb = max(low, profile.stops[-1] - high) > THICKEST_WALL / 2
        seen_by = tuple(sorted({scene.opening_keys[k] for k in own})) or seen_by
        if state < 0 and high - low > (self._widest if has_jamb or has_lintel else SINGLE_DOOR):
            if has_lintel and not is_walked:  # a glass front
                return Traits(seen_by=seen_by, tolerance=round(COVERAGE * scene.grid.cell, 3))
            return Traits("opening", "measured", 1.0, seen_by)
        if high - low < NARROWEST - STEP:
            return Traits("opening", "measured", 1.0, seen_by)
        heads = [one.head for one in reported if one.head is not None]
        doubt = (
            (1 - profile.doorway[first:last].mean() / 2) / 2 * 0.1 ** (int(is_walked) + has_lintel)
        )
        return Traits(
            "door",
            "measured",
            round(float(1 - doubt), 3),
            seen_by,
            closed=state >= 0
            and scene.openings[profile.reported[state]].kind == OpeningKind.CLOSED,
            head=round(float(np.median(heads)), 3) if heads else None,
        )


def _spans(mask: Bools) -> list[list[int]]:
    padded = np.concatenate(([False], mask, [False]))
    spans: list[list[int]] = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()
    return spans


def _tidied(mask: Bools, gap: float, shortest: float, kept: Bools) -> Bools:
    """Close the gaps shorter than `gap`, then drop short stretches that hold nothing `kept`."""
    for low, high in _spans(~mask):
        mask[low:high] = low > 0 and high < len(mask) and (high - low) * STEP < gap
    for low, high in _spans(mask):
        is_long = (high - low) * STEP >= shortest or high - low > 0.7 * len(mask)
        mask[low:high] = is_long or kept[low:high].any()
    return mask
