"""Which stretches of a line are wall that was seen, hidden wall, doors and openings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Bools, Ints, as_point
from comnsense_ros.core.geometry.intervals import true_runs
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph, Traits
from comnsense_ros.core.model.report import OpeningKind
from comnsense_ros.server.layout.profiles import STEP, Profile, profiles_of
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.sides import Sides

NARROWEST = 0.5  # m of a passage
SINGLE_DOOR = 1.3  # m; a wider passage is a door only beside a jamb or under a lintel
USUAL_DOOR = 0.85  # m
POSSIBLE = 0.02  # the least probability of a doorway, where there must be one
JAMB = 0.3  # m
HIDDEN = 1.0  # m; a shorter gap in a seen wall is not set apart
COVERAGE = 1.96  # standard deviations
HIDDEN_SIGMA = 0.3  # m, of a wall that nobody saw
_SEEN, _UNSEEN, _PASSAGE, _INFERRED_DOOR = -1, -2, -3, -4
"""The states of a sample. One of 0 or more is the number of a reported doorway."""


@dataclass(frozen=True, eq=False)
class Stretches:
    """It cuts the graph's edges where their kind changes, and gives each its traits."""

    graph: FloorGraph
    sides: Sides
    scene: Scene
    hallways: set[str]
    visited: set[str]
    widest_door: float

    def edges(self) -> Iterator[Edge]:
        profiles = profiles_of(self.graph, self.sides, self.scene)
        lines = [(profile, self._states(profile)) for profile in profiles]
        self._infer_ways_in(lines)
        for profile, states in lines:
            yield from self._cut(profile, states)

    def _infer_ways_in(self, lines: list[tuple[Profile, Ints]]) -> None:
        """A visited space has a door. If none was seen, it is where the prior most expects one."""
        entered: set[str | None] = set()
        places = []
        for profile, states in lines:
            ways = np.unique(profile.half[(states >= 0) | (states == _PASSAGE)])
            entered.update(name for half in ways for name in self.graph.edges[half // 2].spaces)
            for half in np.unique(profile.half[profile.doorway > POSSIBLE]).tolist():
                own = np.flatnonzero(profile.half == half)
                peak = own[profile.doorway[own].argmax()]
                door = self._between_the_same(profile, peak)
                door &= np.abs(profile.at - profile.at[peak]) < USUAL_DOOR / 2
                if door.sum() * STEP > NARROWEST:
                    places.append((profile.doorway[peak], half // 2, states, door))
        for _, edge, states, door in sorted(places, key=lambda place: -place[0]):
            spaces = self.graph.edges[edge].spaces
            if all(spaces) and self.visited.intersection(spaces) - entered:
                entered.update(spaces)
                states[door] = _INFERRED_DOOR

    def _states(self, profile: Profile) -> Ints:
        is_solid = profile.is_covered & profile.is_struck
        is_open = (profile.wall < profile.doorway) & ~is_solid
        is_open |= (profile.wall < 0.3) & profile.is_clear
        for low, high in true_runs(is_open):  # the prior alone opens no wall
            own = slice(low, high)
            is_clear = profile.is_clear[own].mean() > (
                0 if profile.doorway[own].mean() > 0.6 else 0.3
            )
            is_open[own] = is_clear and profile.leads_on[own].any()
        reach = round(NARROWEST / 2 / STEP)
        for sample in np.flatnonzero(profile.is_walked & ~is_open).tolist():
            is_open[max(sample - reach, 0) : sample + reach] = True
        states = np.where(
            _tidied(is_open, 2 * STEP, NARROWEST, profile.is_walked), _PASSAGE, _UNSEEN
        )
        self._hang_doors(profile, states)
        for low, high in true_runs(states == _UNSEEN):
            is_seen = (profile.is_covered | profile.is_struck)[low:high]
            is_jamb = (high - low) * STEP < HIDDEN / 2 and high - low < len(states)
            if is_jamb or is_seen.sum() * STEP >= min(JAMB, profile.stops[-1] / 2):
                is_hidden = _tidied(~is_seen, JAMB, HIDDEN, np.zeros_like(is_seen)) & (not is_jamb)
                states[low:high] = np.where(is_hidden, _UNSEEN, _SEEN)
        return states

    def _hang_doors(self, profile: Profile, states: Ints) -> None:
        """A device that reported a doorway knew its jambs best, and alone can see a closed door."""
        doorways, spans = [one for one, _ in profile.doorways], profile.doorway_spans
        widths = spans[:, 1] - spans[:, 0]
        is_door = (widths > NARROWEST) & (widths < self.widest_door + 2 * STEP)
        alike = is_door & (np.abs(spans[:, None] - spans).max(axis=2, initial=0) < JAMB)
        ranks = [
            (one.kind == OpeningKind.CLOSED, not one.lintel, -np.count_nonzero(others))
            for one, others in zip(doorways, alike, strict=True)
        ]
        for k in sorted(np.flatnonzero(is_door).tolist(), key=ranks.__getitem__):
            low, high = np.median(spans[alike[k]], axis=0)
            middle = int(np.abs(profile.at - (low + high) / 2).argmin())
            inside = (
                (low < profile.at) & (profile.at < high) & self._between_the_same(profile, middle)
            )
            if inside.sum() * STEP < NARROWEST or (states[inside] >= 0).any():
                continue
            passage = np.zeros_like(inside)
            for first, last in true_runs(states == _PASSAGE):
                passage[first:last] = inside[first:last].any()
            if doorways[k].kind == OpeningKind.CLOSED:
                # Without a lintel in sight, a niche looks the same.
                spaces = self.graph.edges[profile.half[middle] // 2].spaces
                is_likely = self.hallways.intersection(spaces) and not self.visited.issuperset(
                    spaces
                )
                is_real = doorways[k].lintel or bool(is_likely and high - low < SINGLE_DOOR)
                is_real &= not passage.any()
            elif passage.any():
                is_real = np.sum(passage & ~inside) * STEP < JAMB
            else:
                is_wall = profile.is_covered & ~profile.is_clear & (profile.doorway < 0.1)
                is_real = doorways[k].lintel and is_wall[inside].mean() < 0.5
            if is_real:
                states[passage] = _UNSEEN
                states[inside | (passage & profile.is_walked)] = k

    def _between_the_same(self, profile: Profile, sample: int) -> Bools:
        """Mark the samples that lie between the same two spaces as this one."""
        sides = self.graph.half_spaces
        own = int(profile.half[sample])
        same = [
            h for h in profile.halves if (sides[h], sides[h ^ 1]) == (sides[own], sides[own ^ 1])
        ]
        return np.isin(profile.half, same)

    def _cut(self, profile: Profile, states: Ints) -> Iterator[Edge]:
        changes = [0, *(np.flatnonzero(np.diff(states)) + 1).tolist(), len(states)]
        traits = [self._traits(profile, int(states[a]), a, b) for a, b in pairwise(changes)]
        cuts = np.array(changes) * profile.stops[-1] / len(states)
        is_open = all(one.kind == "opening" for one in traits)
        for half, (low, high) in zip(profile.halves, pairwise(profile.stops), strict=True):
            edge, offsets = self.graph.half_edge(half), self.sides.offsets[[half, half ^ 1]]
            inner = cuts[(cuts > low + STEP) & (cuts < high - STEP)]
            points = [
                edge.start,
                *(as_point(edge.start + (x - low) * edge.direction) for x in inner),
            ]
            spans = pairwise([low, *inner, high])
            for (start, end), span in zip(pairwise([*points, edge.end]), spans, strict=True):
                own = traits[np.searchsorted(cuts, sum(span) / 2) - 1]
                # A deeper doorway is a recess of its spaces.
                excess = 0 if own.kind == "wall" else max(offsets.sum() - THICKEST_WALL + STEP, 0)
                left, right = (0.0, 0.0) if is_open else (offsets - excess / 2).tolist()
                yield self._as_seen(Edge(start, end, edge.spaces, (left, right), own), half)

    def _as_seen(self, edge: Edge, half: int) -> Edge:
        """A wall has no known back in a room that was only glimpsed, unless that was seen."""
        for own, back in (edge, half ^ 1), (edge.reversed(), half):
            near, far = own.spaces
            is_glimpsed = near in self.visited and far and far not in self.visited
            if is_glimpsed and np.isinf(self.sides.sigmas[back]):
                return own.as_face()
        return edge

    def _traits(self, profile: Profile, state: int, first: int, last: int) -> Traits:
        if state == _INFERRED_DOOR:
            return Traits("door", "inferred", round(float(profile.doorway[first:last].max()), 3))
        if state == _UNSEEN:
            return Traits(tolerance=round(COVERAGE * HIDDEN_SIGMA, 3))
        low, high = profile.at[first] - STEP / 2, profile.at[last - 1] + STEP / 2
        shared = np.minimum(profile.spans[:, 1], high) - np.maximum(profile.spans[:, 0], low)
        faces = profile.faces[shared > (0 if state == _SEEN else -JAMB)].tolist()
        seen_by = tuple(sorted({self.scene.face_keys[k] for k in faces}))
        rough = Traits("wall", "measured", 0.5, seen_by, tolerance=COVERAGE * self.scene.grid.cell)
        if state != _SEEN:
            return self._passage(profile, state, slice(first, last), rough)
        if not faces:
            return rough
        best = self.scene.faces[faces[np.argmax(shared[shared > 0])]]
        halves = np.unique(profile.half[first:last])
        sigma = min(self.sides.sigmas[np.r_[halves, halves ^ 1]].min(), self.scene.grid.cell)
        return replace(
            rough,
            confidence=round(
                (1 + float(profile.is_covered[first:last].mean())) / 2 * best.quality, 3
            ),
            height=max(self.scene.faces[k].high for k in faces),
            verdict=best.verdict,
            tolerance=round(COVERAGE * float(sigma), 3),
        )

    def _passage(self, profile: Profile, state: int, samples: slice, jambs: Traits) -> Traits:
        low, high = profile.at[samples][[0, -1]] + (-STEP / 2, STEP / 2)
        middles = profile.doorway_spans.mean(axis=1)
        reported = [profile.doorways[k] for k in np.flatnonzero((middles > low) & (middles < high))]
        has_lintel = any(one.lintel for one, _ in reported)
        is_walked = bool(profile.is_walked[samples].any())
        between = self._between_the_same(profile, (samples.start + samples.stop) // 2)
        has_jamb = between.sum() * STEP - (high - low) > 2 * JAMB
        seen_by = tuple(sorted({key for _, key in reported})) or jambs.seen_by
        widest = self.widest_door if has_jamb or has_lintel else min(SINGLE_DOOR, self.widest_door)
        near = round(JAMB / STEP)
        is_solid = np.pad(profile.is_covered | profile.is_struck, near, constant_values=True)
        is_framed = (
            is_solid[samples.start :][: 2 * near].any()
            and is_solid[samples.stop :][: 2 * near].any()
        )
        is_door = NARROWEST - STEP <= high - low <= widest and (is_framed or has_lintel)
        # A sensor that sees lintels would have seen that of a door across a hallway.
        spaces = self.graph.edges[profile.half[samples.start] // 2].spaces
        is_door &= has_lintel or not (
            self.hallways.issuperset(spaces) and self.scene.is_lintel.any()
        )
        if state == _PASSAGE and not is_door:
            if has_lintel and high - low > widest and not is_walked:  # a glass front
                return replace(jambs, status="inferred", seen_by=seen_by)
            return Traits("opening", "measured", 1.0, seen_by)
        heads = [one.head for one, _ in reported if one.head is not None]
        doubt = (2 - profile.doorway[samples].mean()) / 4 * 0.1 ** (is_walked + has_lintel)
        return Traits(
            "door",
            "measured",
            round(float(1 - doubt), 3),
            seen_by,
            closed=state >= 0 and profile.doorways[state][0].kind == OpeningKind.CLOSED,
            head=round(float(np.median(heads)), 3) if heads else None,
        )


def _tidied(mask: Bools, gap: float, shortest: float, kept: Bools) -> Bools:
    """Close the gaps shorter than `gap`, then drop short stretches that hold nothing `kept`."""
    for low, high in true_runs(~mask):
        is_inner = low > 0 and high < len(mask)
        mask[low:high] = (high - low) * STEP < gap and (is_inner or mask.mean() > 0.5)
    for low, high in true_runs(mask):
        is_long = (high - low) * STEP >= shortest or high - low > 0.7 * len(mask)
        mask[low:high] = is_long or kept[low:high].any()
    return mask
