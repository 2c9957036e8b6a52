"""Where the two faces of each wall lie. The prior says where to look, and the returns decide."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, as_point, left_of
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
    places = np.where(half[:, None] % 2, lengths_of(ends)[half, None] - spans, spans)
    first = np.searchsorted(half // 2, np.arange(len(graph.edges) + 1)).tolist()
    edges = []
    for edge, (low, high) in zip(graph.edges, pairwise(first), strict=True):
        own = np.sort(places[low:high].ravel())
        own = own[(own > RECESS) & (own < edge.length - RECESS)]
        groups = np.split(own, np.flatnonzero(np.diff(own) > RECESS) + 1) if len(own) else []
        cuts = (as_point(edge.start + np.median(group) * edge.direction) for group in groups)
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
    lengths, offsets, sigmas = lengths_of(ends), expected.copy(), np.full(len(ends), np.inf)
    for run in graph.runs:
        for halves in run, [one ^ 1 for one in run[::-1]]:
            for _, group in groupby(halves, graph.half_spaces.__getitem__):
                side = np.array(list(group))
                own = np.concatenate([np.r_[first[one] : first[one + 1]] for one in side])
                offsets[side] = np.average(expected[side], weights=lengths[side])
                if covered[own] @ trust[own] > 2 * RECESS:
                    sightings = off[own], covered[own], trust[own], reach[own]
                    on = half[own] == side[:, None]
                    offsets[side], sigmas[side] = _fitted(on, lengths[side], *sightings)
    _keep_apart(offsets.reshape(-1, 2), sigmas.reshape(-1, 2), graph)
    is_on = (np.abs(off - offsets[half]) < reach + PRIOR_SIGMA / 2) & ~scene.is_lintel[face]
    return Sides(offsets, sigmas, half[is_on], face[is_on], spans[is_on])


def _expected(ends: Floats, scene: Scene) -> Floats:
    """How far to the left of each half-edge the prior's wall reaches."""
    spots = ends[:, :1] + np.linspace(0.15, 0.85, 7)[:, None] * (ends[:, 1:] - ends[:, :1])
    probes = spots[:, :, None] + _DEPTHS[:, None] * left_of(directions_of(ends))[:, None, None]
    solid = scene.sample(1 - scene.floor, probes)
    solid = np.minimum.accumulate(solid, axis=2)
    # The prior draws a wall into every cell that it touches.
    depths = solid.sum(axis=2) * (_DEPTHS[1] - _DEPTHS[0]) - scene.grid.cell / 4
    return np.asarray(np.quantile(depths, 0.3, axis=1).clip(THINNEST / 2, THICKEST_WALL / 2))


def _fitted(
    on: Bools, lengths: Floats, off: Floats, covered: Floats, trust: Floats, reach: Floats
) -> tuple[Floats, Floats]:
    """The offsets along one side of a space, and their sigmas. `on` is edges by sightings.

    Viterbi's algorithm gives each edge the offset with the most face, at a cost for each step.
    """
    trials = np.unique(np.round(off, 2))
    nearness = np.exp(-(((off[:, None] - trials) / reach[:, None]) ** 2))
    # Many sightings of one stretch make it no longer.
    repeats = np.maximum(((on * covered) @ nearness).max(axis=1) / lengths, 1)
    support = (on * covered * trust) @ nearness / repeats[:, None]
    # A small step is more likely an error of the poses.
    gaps = np.abs(trials[:, None] - trials)
    costs = STEP * (gaps > 0) * np.where(gaps < RECESS, max(trust.max(), 1), 1)
    totals = [support[0]]
    for own in support[1:]:
        totals.append(own + (totals[-1] - costs).max(axis=1))
    chosen = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        chosen.append(int((total - costs[chosen[-1]]).argmax()))
    trial_of = np.array(chosen[::-1])
    offsets, sigmas = np.empty((2, len(lengths)))
    for trial in np.unique(trial_of).tolist():
        weights = on[trial_of == trial].any(axis=0) * covered * trust / reach**2 + 1e-12
        offset = trials[trial]
        for _ in range(2):
            shares = weights * np.exp(-(((off - offset) / reach) ** 2) / 2)
            offset = shares @ off / shares.sum()
        # Scans of one walk share much of their error, so more of them help only slowly.
        count = shares.sum() ** 2 / (shares @ shares)
        offsets[trial_of == trial] = offset
        sigmas[trial_of == trial] = shares @ reach / shares.sum() / SIGMAS / count**0.25
    return offsets, sigmas


def _keep_apart(offsets: Floats, sigmas: Floats, graph: FloorGraph) -> None:
    """An unseen face gives way to a seen one, so that their wall has a usual thickness."""
    is_floor = np.array([bool(space) for space in graph.half_spaces], bool).reshape(-1, 2)
    is_back = ~is_floor & is_floor[:, ::-1]
    offsets[is_back] = (PARTITION - offsets[:, ::-1])[is_back]
    is_unseen = np.isinf(sigmas)
    thickness, is_guess = offsets.sum(axis=1, keepdims=True), is_unseen.any(axis=1, keepdims=True)
    wanted = np.where(is_guess, thickness.clip(PARTITION, 2 * PARTITION), thickness.clip(THINNEST))
    shares = np.where(is_unseen.sum(axis=1, keepdims=True) == 1, is_unseen, 0.5)
    offsets += (wanted - thickness) * shares * ~is_back.any(axis=1, keepdims=True)
