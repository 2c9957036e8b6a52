"""Which stretches of a line are wall that was seen, hidden wall, doors and openings."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Ints
from comnsense_ros.core.geometry.intervals import true_runs
from comnsense_ros.core.geometry.proximity import near_pairs
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph, Traits
from comnsense_ros.core.model.report import OpeningKind
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.layout.profiles import STEP, Profile, profiles_of
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.sides import Sides

NARROWEST = 0.5  # m of a passage
SINGLE_DOOR = 1.3  # m; a wider passage is a door only beside a jamb or under a lintel
USUAL_DOOR = 0.85  # m
POSSIBLE = 0.02  # the least probability of a doorway between two rooms, where there must be one
JAMB = 0.3  # m
HIDDEN = 1.0  # m; a shorter gap in a seen wall is not set apart
COVERAGE = 1.96  # standard deviations
HIDDEN_SIGMA = 0.3  # m, of a wall that nobody saw
_SEEN, _UNSEEN, _PASSAGE, _INFERRED_DOOR = -1, -2, -3, -4
"""The states of a sample. One of 0 or more is the number of a reported doorway."""


@dataclass(frozen=True, eq=False)
class Stretches:
    """Cuts the graph's edges where their kind changes, and gives each its traits."""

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
        """Give each visited space with no passage a door, where the prior most expects one."""
        entered: set[str | None] = set()
        places = []
        for profile, states in lines:
            ways = set(profile.half[(states != _SEEN) & (states != _UNSEEN)].tolist())
            entered.update(name for half in ways for name in self.graph.edges[half // 2].spaces)
        for profile, states in lines:
            for half in profile.halves:
                spaces = self.graph.edges[half // 2].spaces
                if not (all(spaces) and self.visited.intersection(spaces) - entered):
                    continue
                own = np.flatnonzero(profile.half == half)
                least = 0 if self.hallways.intersection(spaces) else POSSIBLE
                if profile.doorway[own].max(initial=0) <= least:
                    continue
                peak = own[profile.doorway[own].argmax()]
                door = profile.pair == profile.pair[peak]
                door &= np.abs(profile.at - profile.at[peak]) < USUAL_DOOR / 2
                if door.sum() * STEP > NARROWEST:
                    places.append((profile.doorway[peak], half // 2, states, door))
        for _, edge, states, door in sorted(places, key=lambda place: -place[0]):
            spaces = self.graph.edges[edge].spaces
            if self.visited.intersection(spaces) - entered:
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
        for sample in (profile.is_walked & ~is_open).nonzero()[0].tolist():
            is_open[max(sample - reach, 0) : sample + reach] = True
        states = np.where(
            _tidied(is_open, 2 * STEP, NARROWEST, profile.is_walked), _PASSAGE, _UNSEEN
        )
        if profile.doorways:
            self._hang_doors(profile, states)
        is_solid = profile.is_covered | profile.is_struck
        for low, high in true_runs(states == _UNSEEN):
            is_seen = is_solid[low:high]
            is_jamb = (high - low) * STEP < HIDDEN / 2 and high - low < len(states)
            if is_jamb:
                states[low:high] = _SEEN
            elif np.count_nonzero(is_seen) * STEP >= min(JAMB, profile.stops[-1] / 2):
                is_hidden = _tidied(~is_seen, JAMB, HIDDEN, np.zeros(high - low, bool))
                states[low:high] = np.where(is_hidden, _UNSEEN, _SEEN)
        # Where the prior keeps a wall that rays passed through, there is glass or a doorway.
        is_wall = (states == _SEEN) | (states == _UNSEEN)
        for low, high in true_runs(is_wall & profile.is_clear & ~is_solid):
            if (high - low) * STEP >= NARROWEST and profile.leads_on[low:high].mean() > 0.5:
                is_door = (high - low) * STEP < SINGLE_DOOR and _is_framed(profile, low, high)
                is_door &= len(self.scene.steps) > 0  # a walker can be sent to find out
                states[low:high] = _INFERRED_DOOR if is_door else _UNSEEN
        return states

    def _hang_doors(self, profile: Profile, states: Ints) -> None:
        """Mark the reported doorways. A device knew their jambs best, and saw closed doors."""
        doorways, spans = [one for one, _ in profile.doorways], profile.doorway_spans
        widths = spans[:, 1] - spans[:, 0]
        is_door = (widths > NARROWEST) & (widths < self.widest_door + 2 * STEP)
        near = np.transpose(near_pairs(spans, spans, 2 * JAMB))
        near = near[is_door[near[:, 1]] & (np.abs(np.diff(spans[near], axis=1)) < JAMB).all((1, 2))]
        alike = np.split(near[:, 1], np.searchsorted(near[:, 0], np.arange(1, len(spans))))
        ranks = [
            (one.kind == OpeningKind.CLOSED, not one.lintel, -len(others))
            for one, others in zip(doorways, alike, strict=True)
        ]
        for k in sorted(np.flatnonzero(is_door).tolist(), key=ranks.__getitem__):
            low, high = map(median, spans[alike[k]].T.tolist())
            first, last = profile.at.searchsorted(low, "right"), profile.at.searchsorted(high)
            if last <= first:
                continue
            middle = first + np.abs(profile.at[first:last] - (low + high) / 2).argmin()
            inside = first + np.flatnonzero(profile.pair[first:last] == profile.pair[middle])
            if len(inside) * STEP < NARROWEST or (states[inside] >= 0).any():
                continue
            passage = np.zeros(len(states), bool)
            for own in inside[states[inside] == _PASSAGE].tolist():
                for step in () if passage[own] else (1, -1):
                    sample = own
                    while 0 <= sample < len(states) and states[sample] == _PASSAGE:
                        passage[sample], sample = True, sample + step
            if doorways[k].kind == OpeningKind.CLOSED:
                # Without a lintel in sight, a niche looks the same.
                spaces = self.graph.edges[profile.half[middle] // 2].spaces
                is_likely = self.hallways.intersection(spaces) and not self.visited.issuperset(
                    spaces
                )
                is_real = doorways[k].lintel or bool(is_likely and high - low < SINGLE_DOOR)
                is_real &= not passage.any()
            elif count := np.count_nonzero(passage):
                is_real = bool((count - np.count_nonzero(passage[inside])) * STEP < JAMB)
            else:
                is_wall = profile.is_covered[inside] & ~profile.is_clear[inside]
                is_real = (
                    doorways[k].lintel and np.mean(is_wall & (profile.doorway[inside] < 0.1)) < 0.5
                )
            if is_real:
                states[passage] = _UNSEEN
                states[inside] = states[passage & profile.is_walked] = k

    def _cut(self, profile: Profile, states: Ints) -> Iterator[Edge]:
        changes = [0, *((states[1:] != states[:-1]).nonzero()[0] + 1).tolist(), len(states)]
        traits = [self._traits(profile, int(states[a]), a, b) for a, b in pairwise(changes)]
        cuts = [change * profile.stops[-1] / len(states) for change in changes]
        is_open = all(one.kind == "opening" for one in traits)
        for half, (low, high) in zip(profile.halves, pairwise(profile.stops), strict=True):
            edge = self.graph.half_edge(half)
            left, right = float(self.sides.offsets[half]), float(self.sides.offsets[half ^ 1])
            inner = cuts[bisect_left(cuts, low + STEP) : bisect_left(cuts, high - STEP)]
            points = [edge.start, *(edge.point_at(x - low) for x in inner), edge.end]
            for (start, end), span in zip(
                pairwise(points), pairwise([low, *inner, high]), strict=True
            ):
                own = traits[bisect_left(cuts, sum(span) / 2) - 1]
                if own.kind == "wall" and own.seen_by and len(profile.halves) > 1:
                    own = replace(own, seen_by=self._witnesses(profile, *span))
                # A deeper doorway is a recess of its spaces.
                excess = 0 if own.kind == "wall" else max(left + right - THICKEST_WALL + STEP, 0)
                offsets = (0.0, 0.0) if is_open else (left - excess / 2, right - excess / 2)
                yield self._as_seen(Edge(start, end, edge.spaces, offsets, own), half)

    def _witnesses(self, profile: Profile, low: float, high: float) -> tuple[ScanKey, ...]:
        faces = profile.faces[(profile.spans[:, 0] < high) & (profile.spans[:, 1] > low)]
        return tuple(sorted({self.scene.face_keys[k] for k in faces.tolist()}))

    def _as_seen(self, edge: Edge, half: int) -> Edge:
        """The edge as a single face, if its back lies unseen in a room that was only glimpsed."""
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
        faces, margin = profile.faces[shared > 0].tolist(), 0 if state == _SEEN else JAMB
        seen_by = self._witnesses(profile, low - margin, high + margin)
        rough = Traits("wall", "measured", 0.5, seen_by, tolerance=COVERAGE * self.scene.grid.cell)
        if state != _SEEN:
            return self._passage(profile, state, slice(first, last), rough)
        if not faces:
            return rough
        best = self.scene.faces[faces[np.argmax(shared[shared > 0])]]
        sigmas = self.sides.sigmas.reshape(-1, 2)[profile.half[first:last] // 2]
        sigma = min(sigmas.min(), self.scene.grid.cell)
        covered = np.count_nonzero(profile.is_covered[first:last]) / (last - first)
        return replace(
            rough,
            confidence=round((1 + float(covered)) / 2 * best.quality, 3),
            height=max(self.scene.faces[k].high for k in faces),
            verdict=best.verdict,
            tolerance=round(COVERAGE * float(sigma), 3),
        )

    def _passage(self, profile: Profile, state: int, samples: slice, jambs: Traits) -> Traits:
        low, high = profile.at[samples.start] - STEP / 2, profile.at[samples.stop - 1] + STEP / 2
        middles = (profile.doorway_spans[:, 0] + profile.doorway_spans[:, 1]) / 2
        reported = [profile.doorways[k] for k in np.flatnonzero((middles > low) & (middles < high))]
        has_lintel = any(one.lintel for one, _ in reported)
        is_walked = bool(profile.is_walked[samples].any())
        between = profile.pair == profile.pair[(samples.start + samples.stop) // 2]
        has_jamb = np.count_nonzero(between) * STEP - (high - low) > 2 * JAMB
        seen_by = tuple(sorted({key for _, key in reported})) or jambs.seen_by
        widest = self.widest_door if has_jamb or has_lintel else min(SINGLE_DOOR, self.widest_door)
        is_framed = _is_framed(profile, samples.start, samples.stop)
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
            head=round(median(heads), 3) if heads else None,
        )


def _is_framed(profile: Profile, first: int, last: int) -> bool:
    """Whether each end of the stretch has a jamb near it, or the end of its line."""
    near = round(JAMB / STEP)
    return all(
        not near <= end <= len(profile.at) - near
        or profile.is_covered[end - near : end + near].any()
        or profile.is_struck[end - near : end + near].any()
        for end in (first, last)
    )


@compiled("&b1[:] f8 f8 b1[:]")
def _tidied(mask: Bools, gap: float, shortest: float, kept: Bools) -> Bools:
    """Close the gaps shorter than `gap`, then drop short stretches that hold nothing `kept`."""
    for value in False, True:
        low, before = 0, mask.copy()
        for high in range(1, len(mask) + 1):
            if high < len(mask) and before[high] == before[low]:
                continue
            if before[low] and value:
                is_long = (high - low) * STEP >= shortest or high - low > 0.7 * len(mask)
                mask[low:high] = is_long or kept[low:high].any()
            elif not (before[low] or value) and (high - low) * STEP < gap:
                mask[low:high] = (low > 0 and high < len(mask)) or 2 * mask.sum() > len(mask)
            low = high
    return mask
