"""Where the two faces of each wall lie. The prior says where to look, and the returns decide."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import abreast, directions_of, lengths_of
from comnsense_ros.core.model.floor_graph import PARTITION, THICKEST_WALL, FloorGraph
from comnsense_ros.server.layout.scene import Scene

PRIOR_SIGMA = 0.1  # m between a face and where the prior ends the floor; twice that for a tall one
SIGMAS = 2.0  # between two sightings of one face
STEP = 1.0  # m of face that make a step in a space's side worth drawing
THINNEST = 0.04  # m
_DEPTHS = np.arange(0.025, THICKEST_WALL * 0.7, 0.05)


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


def find_sides(graph: FloorGraph, scene: Scene) -> Sides:
    ends = graph.half_ends
    expected = _expected(ends, scene)
    half, face, spans, off = abreast(ends, scene.face_ends, THICKEST_WALL, same_way=True)
    doubt = (off - expected[half]) / (PRIOR_SIGMA * (1 + scene.is_tall[face]))
    is_near = (np.abs(doubt) < 2.5) & (off < THICKEST_WALL * 0.7)
    half, face, spans, off = half[is_near], face[is_near], spans[is_near], off[is_near]
    weights = (
        (spans[:, 1] - spans[:, 0]) * np.exp(-(doubt[is_near] ** 2) / 2) * scene.face_weights[face]
    )
    weights *= np.where(scene.is_tall[face], 1.0, 0.3 if scene.is_tall.any() else 1.0)
    reach = SIGMAS * scene.face_sigmas[face]
    first = np.searchsorted(half, np.arange(len(ends) + 1))
    lengths, offsets, sigmas = lengths_of(ends), expected.copy(), np.full(len(ends), np.inf)
    for run in graph.runs:
        for halves in run, [one ^ 1 for one in run[::-1]]:
            for _, group in groupby(halves, graph.half_spaces.__getitem__):
                side = np.array(list(group))
                own = np.concatenate([np.r_[first[one] : first[one + 1]] for one in side])
                offsets[side] = np.average(expected[side], weights=lengths[side])
                if len(own):
                    on = half[own] == side[:, None]
                    found = _fitted(on, lengths[side], off[own], weights[own], reach[own])
                    offsets[side], sigmas[side] = found
    _keep_apart(offsets.reshape(-1, 2), sigmas.reshape(-1, 2), graph)
    is_on = np.abs(off - offsets[half]) < reach + PRIOR_SIGMA / 2
    return Sides(offsets, sigmas, half[is_on], face[is_on], spans[is_on])


def _expected(ends: Floats, scene: Scene) -> Floats:
    """How far to the left of each half-edge the prior's wall reaches."""
    spots = ends[:, :1] + np.linspace(0.15, 0.85, 7)[:, None] * (ends[:, 1:] - ends[:, :1])
    probes = spots[:, :, None] + _DEPTHS[:, None] * left_of(directions_of(ends))[:, None, None]
    solid = np.minimum.accumulate(scene.sample(scene.boundary, probes), axis=2)
    # The prior draws a wall into every cell that it touches.
    depths = solid.sum(axis=2) * (_DEPTHS[1] - _DEPTHS[0]) - scene.grid.cell / 4
    return np.asarray(np.median(depths, axis=1).clip(THINNEST / 2))


def _fitted(
    on: Floats, lengths: Floats, off: Floats, weights: Floats, reach: Floats
) -> tuple[Floats, Floats]:
    """The offsets along one side of a space, and their sigmas. `on` is edges by sightings.

    Viterbi's algorithm gives each edge the offset with the most face, at a cost for each step.
    """
    trials = np.unique(np.round(off, 2))
    nearness = np.exp(-(((off[:, None] - trials) / reach[:, None]) ** 2))
    support = (on * weights) @ nearness
    support *= np.minimum(lengths / np.maximum(support.max(axis=1), 1e-9), 1)[:, None]
    totals = [support[0]]
    for own in support[1:]:
        totals.append(own + np.maximum(totals[-1], totals[-1].max() - STEP))
    chosen = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        stays = total[chosen[-1]] >= total.max() - STEP
        chosen.append(chosen[-1] if stays else int(total.argmax()))
    trial_of = np.array(chosen[::-1])
    offsets, sigmas = np.empty((2, len(lengths)))
    for trial in np.unique(trial_of).tolist():
        own, offset = on[trial_of == trial].any(axis=0) * weights / reach**2 + 1e-12, trials[trial]
        for _ in range(2):
            shares = own * np.exp(-(((off - offset) / reach) ** 2) / 2)
            offset = shares @ off / shares.sum()
        # Scans of one walk share much of their error, so more of them help only slowly.
        count = shares.sum() ** 2 / (shares @ shares)
        offsets[trial_of == trial] = offset
        sigmas[trial_of == trial] = shares @ reach / shares.sum() / SIGMAS / count**0.25
    return offsets, sigmas


def _keep_apart(offsets: Floats, sigmas: Floats, graph: FloorGraph) -> None:
    """An unseen face gives way to a seen one, and an unseen back is a partition's depth away."""
    is_floor = np.reshape([bool(space) for space in graph.half_spaces], (-1, 2))
    is_back = ~is_floor & is_floor[:, ::-1]
    offsets[is_back] = (PARTITION - offsets[:, ::-1])[is_back]
    lacking = (THINNEST - offsets.sum(axis=1, keepdims=True)).clip(0)
    is_unseen = np.isinf(sigmas)
    offsets += lacking * np.where(is_unseen.sum(axis=1, keepdims=True) == 1, is_unseen, 0.5)
