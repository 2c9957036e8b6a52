"""Making traced walls straight, square and in line, wherever the faces allow it."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    lengths_of,
    main_direction,
)
from comnsense_ros.core.model.floor_graph import THICKEST_WALL
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.tracing import Tracing, fit

SIGMAS = 2.0  # by which squaring may move the end of a face
BORDER_SIGMA = 0.08  # m, of a traced border about its wall's line, where returns lie along it
_MOST_DENSE = 600  # unknowns that a dense solver takes in less time than SciPy needs to load
_QUARTER = np.pi / 2


def squared(tracing: Tracing, scene: Scene) -> Floats:
    """The (n, 2, 2) ends of the edges, once each lies exactly along the direction of its run."""
    run_of = _runs(tracing)
    moments = np.zeros((run_of.max() + 1, 6))
    np.add.at(moments, run_of, tracing.moments)
    angles = _directions(tracing, run_of, moments, scene)[run_of]
    normals = left_of(np.stack([np.cos(angles), np.sin(angles)], axis=1))
    centres = tracing.moments[:, 1:3] / tracing.moments[:, :1]
    # Least squares: both ends lie on the border's line, and a node slides along it only if it must.
    unknowns, start = (2 * tracing.edges[:, :, None] + (0, 1)).reshape(-1, 4), tracing.nodes.ravel()
    rows = np.einsum("re,nk->nrek", [[1, 0], [0, 1], [-1, 1]], normals).reshape(-1, 3, 4)
    weights = np.c_[tracing.moments[:, [0, 0]], np.full(len(rows), 1e8)]
    places = np.outer((centres * normals).sum(axis=1), (1, 1, 0))
    errors = places - np.einsum("nri,ni->nr", rows, start[unknowns])
    pulls = np.einsum("nri,nr->ni", rows, weights * errors)
    blocks = np.einsum("nri,nr,nrj->nij", rows, weights, rows)
    nodes: Floats = (start + _solved(blocks, unknowns, pulls, len(start))).reshape(-1, 2)
    return nodes[tracing.edges]


def _solved(blocks: Floats, unknowns: Ints, pulls: Floats, size: int) -> Floats:
    """Solve damped normal equations, which are the sum of each edge's 4 by 4 block."""
    pull, damping = np.bincount(unknowns.ravel(), pulls.ravel(), size), 0.01
    at = unknowns.repeat(4, axis=1).ravel(), np.tile(unknowns, 4).ravel()
    if size <= _MOST_DENSE:
        matrix = damping * np.eye(size)
        np.add.at(matrix, at, blocks.ravel())
        return np.asarray(np.linalg.solve(matrix, pull), float)
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    summed = sparse.csc_matrix((blocks.ravel(), at), (size, size))
    return np.asarray(spsolve(summed + damping * sparse.identity(size, format="csc"), pull))


def _runs(tracing: Tracing) -> Ints:
    """Join edges through their junctions while one line serves them better than two."""
    at_node: dict[int, list[int]] = defaultdict(list)
    for half, node in enumerate(tracing.edges.ravel().tolist()):
        at_node[node].append(half)
    away = directions_of(tracing.nodes[tracing.edges]).repeat(2, axis=0)
    away[1::2] *= -1
    pairs = np.reshape([p for own in at_node.values() for p in combinations(own, 2)], (-1, 2))
    bends = (away[pairs[:, 0]] * away[pairs[:, 1]]).sum(axis=1)
    run_of, moments, taken = np.arange(len(tracing.edges)), tracing.moments.copy(), set[int]()
    for a, b in pairs[np.argsort(bends, kind="stable")][: np.sum(bends < -0.7)].tolist():
        first, second = run_of[a // 2], run_of[b // 2]
        if first != second and not {a, b} & taken:
            costs = fit(
                np.array([moments[first], moments[second], moments[first] + moments[second]])
            )[0]
            if costs[2] < costs[0] + costs[1]:
                moments[first] += moments[second]
                run_of[run_of == second] = first
                taken |= {a, b}
    return np.unique(run_of, return_inverse=True)[1]


def _directions(tracing: Tracing, run_of: Ints, moments: Floats, scene: Scene) -> Floats:
    """Each run's angle. The best seen runs choose first, and others turn square to them."""
    rough, ends = fit(moments)[1], tracing.nodes[tracing.edges]
    measured, play = _measured(rough, ends, run_of, moments, scene)
    main = main_direction(
        np.stack([0 * measured, np.exp(1j * measured)], 1).view(float).reshape(-1, 2, 2), play**-2.0
    )
    at_node, neighbours = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for node, run in zip(tracing.edges.ravel().tolist(), run_of.repeat(2).tolist(), strict=True):
        at_node[node].add(run)
    for runs in at_node.values():
        for run in runs:
            neighbours[run] |= runs
    angles = np.full(len(rough), np.nan)
    for run in np.argsort(play, kind="stable").tolist():
        choices = np.array([main, *angles[sorted(neighbours[run])]])
        turns = (choices - measured[run] + _QUARTER / 2) % _QUARTER - _QUARTER / 2
        fits = np.flatnonzero(np.abs(turns) < play[run])
        if len(fits):  # the direction that makes the most corners square
            votes = np.isclose(np.sin(2 * (choices[fits, None] - choices[1:])), 0).sum(axis=1)
            angles[run] = measured[run] + turns[fits[np.argmax(votes)]]
        else:
            angles[run] = measured[run]
    return angles


def _measured(
    rough: Floats, ends: Floats, run_of: Ints, moments: Floats, scene: Scene
) -> tuple[Floats, Floats]:
    """Each run's angle by its faces and its border, and by how much it may be turned."""
    count = len(rough)
    lengths = np.bincount(run_of, lengths_of(ends), count)
    total, x, y, xx, xy, yy = moments.T
    border = np.arctan2(2 * (xy - x * y / total), xx - x * x / total - yy + y * y / total) / 2
    edge, face, spans, _ = abreast(ends, scene.face_ends, THICKEST_WALL / 2)
    pairs, pair = np.unique(run_of[edge] * len(scene.faces) + face, return_inverse=True)
    run, face = np.divmod(pairs, max(len(scene.faces), 1))
    seen = np.bincount(pair, spans[:, 1] - spans[:, 0], len(pairs))
    u, v = directions_of(scene.face_ends[face]).T
    turns = np.r_[np.arctan2(v, u) - rough[run], border - rough]
    turns = (turns + _QUARTER) % np.pi - _QUARTER
    # A line whose ends are each off by sigma is turned by about 2 sigma over its length.
    precisions = (
        np.r_[seen / scene.face_sigmas[face], np.minimum(total, lengths) / BORDER_SIGMA] / 2
    ) ** 2
    weights = precisions * np.r_[seen * scene.face_weights[face], lengths]
    run = np.r_[run, np.arange(count)]

    def mean(values: Floats) -> Floats:
        return np.bincount(run, weights * values, count) / np.bincount(run, weights, count)

    turn = mean(turns)
    scatter = np.sqrt(mean((turns - turn[run]) ** 2))
    play = SIGMAS / np.sqrt(mean(precisions)) + scatter
    return rough + turn, play
