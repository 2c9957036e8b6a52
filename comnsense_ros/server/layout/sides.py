"""Where the two faces of each wall lie. The prior says where to look, and the returns decide."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import median

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import abreast, directions_of, lengths_of
from comnsense_ros.core.model.floor_graph import PARTITION, THICKEST_WALL, FloorGraph
from comnsense_ros.server.layout.scene import Scene

PRIOR_SIGMA = 0.1  # m between a face and where the prior ends the floor
DEEPEST = 0.6  # m between a wall's line and its face
SIGMAS = 2.0  # between two sightings of one face
STEP = 1.5  # m of face that make a step in a space's side worth drawing
TALL = 20.0  # times as much as other faces, which may be furniture, does a tall one count
RECESS = 0.1  # m: the least depth and width of a recess or a pilaster
PILASTER = 1.6  # m wide, at most
THINNEST = 0.05  # m
_DEPTHS = np.arange(0.025, DEEPEST, 0.05)


@dataclass(frozen=True, eq=False)
class Sides:
    offsets: Floats
    """Of each half-edge's face, to its left."""
    sigmas: Floats
    """The standard deviation of each, which is infinite where no face was seen."""
    halves: Ints
    faces: Ints
    spans: Floats
    """The faces that lie on the half-edges, and the (n, 2) stretch that each covers."""


def cut_at_recesses(graph: FloorGraph, scene: Scene) -> FloorGraph:
    """Part the edges where a tall face stands off the prior's wall, so that a side can step."""
    ends = graph.half_ends
    half, face, spans, off = abreast(ends, scene.face_ends, DEEPEST, same_way=True)
    stands_off = scene.is_tall[face] & (np.abs(off - _expected(ends, scene)[half]) > RECESS)
    half, spans = half[stands_off], spans[stands_off]
    places = np.where(half[:, None] % 2, lengths_of(ends)[half, None] - spans, spans).tolist()
    first = np.searchsorted(half // 2, np.arange(len(graph.edges) + 1)).tolist()
    edges = []
    for edge, (low, high) in zip(graph.edges, pairwise(first), strict=True):
        inner = (at for span in places[low:high] for at in span)
        own = sorted(at for at in inner if RECESS < at < edge.length - RECESS)
        if not own:
            edges.append(edge)
            continue
        groups = np.split(own, np.flatnonzero(np.diff(own) > RECESS) + 1)
        cuts = (edge.point_at(median(group)) for group in groups)
        edges += [replace(edge, start=a, end=b) for a, b in pairwise([edge.start, *cuts, edge.end])]
    return FloorGraph(tuple(edges))


def find_sides(graph: FloorGraph, scene: Scene) -> Sides:
    ends = graph.half_ends
    expected = _expected(ends, scene)
    half, face, spans, off = abreast(ends, scene.face_ends, DEEPEST, same_way=True)
    doubt = (off - expected[half]) / PRIOR_SIGMA
    # The prior overlooks pilasters and recesses. A long, tall face on its floor is a shelf.
    is_relief = (doubt < 0) | (lengths_of(scene.face_ends[face]) < PILASTER)
    spread = np.where(scene.is_tall[face], np.where(is_relief, 5, 1.2), 1)
    trust = np.where(scene.is_tall[face], TALL, 1) * np.exp(-((doubt / spread) ** 2) / 2)
    kept = (trust > 0.1) & (np.abs(off) < DEEPEST)
    half, face, spans, off, trust = half[kept], face[kept], spans[kept], off[kept], trust[kept]
    covered = (spans[:, 1] - spans[:, 0]) * scene.face_weights[face]
    reach = SIGMAS * scene.face_sigmas[face]
    first = np.searchsorted(half, np.arange(len(ends) + 1))
    sides = [
        list(group)
        for run in graph.runs
        for halves in (run, [one ^ 1 for one in run[::-1]])
        for _, group in groupby(halves, graph.half_spaces.__getitem__)
    ]
    offsets, sigmas = _fitted(
        np.array([one for side in sides for one in side], np.intp),
        np.cumsum([0, *map(len, sides)]),
        lengths_of(ends),
        expected,
        first,
        np.column_stack([off, covered, trust, reach]),
    )
    _keep_apart(offsets.reshape(-1, 2), sigmas.reshape(-1, 2), graph)
    is_on = (np.abs(off - offsets[half]) < reach + PRIOR_SIGMA / 2) & ~scene.is_lintel[face]
    return Sides(offsets, sigmas, half[is_on], face[is_on], spans[is_on])


def _expected(ends: Floats, scene: Scene) -> Floats:
    """How far to the left of each half-edge the prior's wall reaches."""
    spots = ends[:, :1] + np.linspace(0.15, 0.85, 7)[:, None] * (ends[:, 1:] - ends[:, :1])
    probes = spots[:, :, None] + _DEPTHS[:, None] * left_of(directions_of(ends))[:, None, None]
    solid = 1 - scene.grid.sample(scene.floor, probes)
    solid = np.minimum.accumulate(solid, axis=2)
    # The prior draws a wall into every cell that it touches.
    depths = solid.sum(axis=2) * (_DEPTHS[1] - _DEPTHS[0]) - scene.grid.cell / 4
    return np.asarray(np.quantile(depths, 0.3, axis=1).clip(THINNEST / 2, THICKEST_WALL / 2))


@compiled("i8[:] i8[:] f8[:] f8[:] i8[:] f8[:,:]")
def _fitted(
    halves: Ints, stops: Ints, lengths: Floats, expected: Floats, first: Ints, seen: Floats
) -> tuple[Floats, Floats]:
    """Each half-edge's offset and its sigma. `stops` parts `halves` into the sides of spaces.

    A half-edge's rows of `seen` begin at `first`. They hold the offset of a face, the length that
    it covers, its trust and its reach.
    """
    offsets, sigmas = np.empty(len(lengths)), np.full(len(lengths), np.inf)
    for number in range(len(stops) - 1):
        side, length, usual, amount = halves[stops[number] : stops[number + 1]], 0.0, 0.0, 0.0
        for half in side:
            length, usual = length + lengths[half], usual + lengths[half] * expected[half]
            for k in range(first[half], first[half + 1]):
                amount += seen[k, 1] * seen[k, 2]
        if amount <= 2 * RECESS:
            for half in side:
                offsets[half] = usual / length
            continue
        chosen = _steps(side, lengths, first, seen)
        for trial in range(min(chosen), max(chosen) + 1):
            own = [side[k] for k in range(len(side)) if chosen[k] == trial]
            rows = [k for half in own for k in range(first[half], first[half + 1])]
            offset, sigma = _refined(trial / 100, seen, rows)
            for half in own:
                offsets[half], sigmas[half] = offset, sigma
    return offsets, sigmas


@subroutine
def _steps(side: Ints, lengths: Floats, first: Ints, seen: Floats) -> list[int]:
    """Viterbi's algorithm gives each edge the centimetre with the most face, at a cost a step."""
    rows = [k for half in side for k in range(first[half], first[half + 1])]
    found = [round(seen[k, 0] * 100) for k in rows]
    trials = [one for one in range(min(found), max(found) + 1) if one in found]
    small_step = STEP * max(max([seen[k, 2] for k in rows]), 1)  # more likely an error of poses
    totals, before = np.zeros((len(side), len(trials))), np.zeros((len(side), len(trials)), np.intp)
    for edge, half in enumerate(side):
        most = lengths[half]
        for at, trial in enumerate(trials):
            covered = 0.0
            for k in range(first[half], first[half + 1]):
                share = seen[k, 1] * math.exp(-(((seen[k, 0] - trial / 100) / seen[k, 3]) ** 2))
                covered += share
                totals[edge, at] += share * seen[k, 2]
            most = max(most, covered)
        for at, trial in enumerate(trials):
            totals[edge, at] *= lengths[half] / most  # many sightings make a stretch no longer
            best = -np.inf if edge else 0.0
            for last in range(len(trials) if edge else 0):
                gap = abs(trials[last] - trial) / 100
                total = totals[edge - 1, last] - (gap > 0) * (small_step if gap < RECESS else STEP)
                if total > best:
                    best, before[edge, at] = total, last
            totals[edge, at] += best
    chosen = [totals[-1].argmax()]
    for edge in range(len(side) - 1, 0, -1):
        chosen.append(before[edge, chosen[-1]])
    return [trials[at] for at in chosen[::-1]]


@subroutine
def _refined(offset: float, seen: Floats, rows: list[int]) -> tuple[float, float]:
    """Two steps of mean shift over some rows of `seen`, and the sigma of the result."""
    total = squares = reaches = 0.0
    for _ in range(2):
        total = squares = reaches = moment = 0.0
        for k in rows:
            off, reach = seen[k, 0], seen[k, 3]
            share = (
                seen[k, 1] * seen[k, 2] / reach**2 * math.exp(-(((off - offset) / reach) ** 2) / 2)
            )
            total, squares = total + share, squares + share**2
            moment, reaches = moment + share * off, reaches + share * reach
        if not squares:
            return offset, np.inf
        offset = moment / total
    # Scans of one walk share much of their error, so more of them help only slowly.
    return offset, reaches / total / SIGMAS / (total**2 / squares) ** 0.25


def _keep_apart(offsets: Floats, sigmas: Floats, graph: FloorGraph) -> None:
    """Move unseen faces so that their walls have a usual thickness."""
    is_floor = np.array([bool(space) for space in graph.half_spaces], bool).reshape(-1, 2)
    is_back = ~is_floor & is_floor[:, ::-1]
    offsets[is_back] = (PARTITION - offsets[:, ::-1])[is_back]
    is_unseen = np.isinf(sigmas)
    thickness, is_guess = offsets.sum(axis=1, keepdims=True), is_unseen.any(axis=1, keepdims=True)
    wanted = np.where(is_guess, thickness.clip(PARTITION, 2 * PARTITION), thickness.clip(THINNEST))
    shares = np.where(is_unseen.sum(axis=1, keepdims=True) == 1, is_unseen, 0.5)
    offsets += (wanted - thickness) * shares * ~is_back.any(axis=1, keepdims=True)
