"""An outline's pose in the local map: a correlative search, then point-to-line refinement.

A pose is an array of x, y and the turn to give the outline.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats
from comnsense_ros.device.tracking.local_map import CELL, UNKNOWN, LocalMap
from comnsense_ros.device.tracking.outlines import Outline

_INDEPENDENT_SHARE = 0.5
"""Neighbouring surfels share their errors, so each counts for this much of a measurement."""
_FALSE_HOLD = 0.012
"""The spurious information along a bare corridor, as a share of that across it."""
_SEARCH_SIGMAS, _WIDEST_SHIFT, _TURN_STEP = 4.0, 2.0, math.radians(1.25)
_WIDEST_TURN = 1.9
"""Past this, a room's symmetry misleads more often than a robot turns so far between sweeps."""
_SEARCH_SURFELS, _CANDIDATES = 120, 6
_TAIL = 5.0
"""The degrees of freedom of the prior. Wheels slip, so its tails are heavy."""
_GOOD_FIT, _POOR_FIT = 0.7, 0.5
_SLIP = 1.0  # m that are searched beyond the prior where the guess fits poorly
_GATES = (0.25, 0.25, 0.18, 0.12, 0.1, 0.1, 0.1, 0.1)


class Match(NamedTuple):
    pose: Floats
    covariance: Floats
    hold: Floats
    """(3, 3): the information that the surfaces alone give."""
    fit: float
    """The share of the outline that lies on known surfaces."""
    conflict: float
    """The share that lies where the floor was seen to be free."""
    log_likelihood: float


def match(outline: Outline, local: LocalMap, guess: Floats, covariance: Floats) -> Match:
    """The likeliest pose, given a guess. Rivals nearly as likely widen its covariance."""
    prior = np.linalg.inv(covariance)
    found = [_refine(outline, local, guess, guess, prior)]
    sigmas = np.sqrt(covariance.diagonal())
    is_near = sigmas[:2].max() < CELL and found[0].fit > _GOOD_FIT
    if not is_near and outline.is_wide:
        reach = _SLIP if found[0].fit < _POOR_FIT else 3 * CELL
        for start in _search(outline, local, guess, reach, sigmas, prior):
            if not any(_is_same(start, each.pose) for each in found):
                found.append(_refine(outline, local, start, guess, prior))
    best = max(found, key=lambda each: each.log_likelihood)
    odds = np.exp([each.log_likelihood - best.log_likelihood for each in found])
    apart = np.array([each.pose - best.pose for each in found])
    return best._replace(covariance=best.covariance + (apart.T * odds) @ apart / odds.sum())


def _is_same(first: Floats, second: Floats) -> bool:
    x, y, turn = (first - second).tolist()
    return math.hypot(x, y) < 1.5 * CELL and abs(turn) < 1.5 * _TURN_STEP


def _log_prior(squares: Floats | float) -> Floats:
    """The log density of Student's t, from squared Mahalanobis distances."""
    logs: Floats = -(_TAIL + 3) / 2 * np.log1p(squares / _TAIL)
    return logs


def _search(
    outline: Outline, local: LocalMap, guess: Floats, reach: float, sigmas: Floats, prior: Floats
) -> list[Floats]:
    """The best separate peaks of the posterior on a grid around the guess."""
    cells = math.ceil(min(_SEARCH_SIGMAS * float(sigmas[:2].max()) + reach, _WIDEST_SHIFT) / CELL)
    steps = math.ceil(min(_SEARCH_SIGMAS * sigmas[2] + 0.3, _WIDEST_TURN) / _TURN_STEP)
    turns, shifts = np.arange(-steps, steps + 1) * _TURN_STEP, np.arange(-cells, cells + 1) * CELL
    stride = len(outline.surfels) // _SEARCH_SURFELS + 1
    points = np.ascontiguousarray(outline.surfels[::stride, :2])
    x, y = (guess[:2] - local.corner).tolist()
    scores = _correlate(local.field, points, x, y, guess[2] + turns, cells)
    across, along = shifts[:, None], shifts[None, :]
    shifted = prior[0, 0] * across**2 + 2 * prior[0, 1] * across * along + prior[1, 1] * along**2
    squares = (turns**2 / sigmas[2] ** 2).astype(np.float32)[:, None, None] + shifted.astype("f4")
    scores = scores * np.float32(stride * _INDEPENDENT_SHARE) + _log_prior(squares)
    peaks = []
    for _ in range(_CANDIDATES):
        k, i, j = (int(at) for at in np.unravel_index(scores.argmax(), scores.shape))
        peaks.append(guess + np.array([shifts[i], shifts[j], turns[k]]))
        scores[max(k - 4, 0) : k + 5, max(i - 2, 0) : i + 3, max(j - 2, 0) : j + 3] = -np.inf
    return peaks


def _refine(
    outline: Outline, local: LocalMap, start: Floats, guess: Floats, prior: Floats
) -> Match:
    pose, corner = start.copy(), np.append(local.corner, 0.0)
    for gate in _GATES:
        hold, pull, fit, conflict, score = _linearise(
            local.field, local.index, local.surfels, outline.surfels, pose - corner, gate
        )
        off = pose - guess
        belief = prior * min((_TAIL + 3) / (_TAIL + float(off @ prior @ off)), 1.0)
        covariance = np.linalg.inv(hold + belief)
        step = covariance @ (pull + belief @ off)
        pose -= step
        if gate == _GATES[-1] and np.abs(step).max() < 1e-3:
            break
    return Match(
        pose, covariance, hold, fit, conflict, score + float(_log_prior(off @ prior @ off))
    )


@compiled("f4[:,:] f8[:,:] f8 f8 f8[:] i8")
def _correlate(
    field: NDArray[np.float32], points: Floats, x: float, y: float, turns: Floats, cells: int
) -> NDArray[np.float32]:
    width = 2 * cells + 1
    scores = np.zeros((len(turns), width, width), np.float32)
    for k in range(len(turns)):
        cos, sin = math.cos(turns[k]), math.sin(turns[k])
        for row in range(len(points)):
            left = int((x + cos * points[row, 0] - sin * points[row, 1]) / CELL) - cells
            bottom = int((y + sin * points[row, 0] + cos * points[row, 1]) / CELL) - cells
            if min(left, bottom) < 0 or max(left, bottom) + width > len(field):
                for i in range(width):
                    for j in range(width):
                        scores[k, i, j] += np.float32(UNKNOWN)
                continue
            for i in range(width):
                source, target = field[left + i, bottom : bottom + width], scores[k, i]
                for j in range(width):
                    target[j] += source[j]
    return scores


@compiled("f4[:,:] i4[:,:,:] f8[:,:] f8[:,:] f8[:] f8")
def _linearise(
    field: NDArray[np.float32],
    index: NDArray[np.int32],
    known: Floats,
    seen: Floats,
    pose: Floats,
    gate: float,
) -> tuple[Floats, Floats, float, float, float]:
    """The information and gradient of the point-to-line cost; the fit, conflict and score."""
    hold, pull, slope = np.zeros((3, 3)), np.zeros(3), np.zeros(3)
    cos, sin, fitting, conflicting, score = math.cos(pose[2]), math.sin(pose[2]), 0.0, 0.0, 0.0
    cells = int(gate / CELL) + 1
    for row in range(len(seen)):
        arm_x, arm_y = (
            cos * seen[row, 0] - sin * seen[row, 1],
            sin * seen[row, 0] + cos * seen[row, 1],
        )
        own_x, own_y = (
            cos * seen[row, 2] - sin * seen[row, 3],
            sin * seen[row, 2] + cos * seen[row, 3],
        )
        x, y = pose[0] + arm_x, pose[1] + arm_y
        i, j = int(x / CELL), int(y / CELL)
        if min(i, j) < cells or max(i, j) >= len(field) - cells:
            score += UNKNOWN
            continue
        nearest, at = (gate + CELL) ** 2, -1
        for near_i in range(i - cells, i + cells + 1):
            for near_j in range(j - cells, j + cells + 1):
                for side in range(4):
                    other = index[near_i, near_j, side]
                    if other >= 0 and known[other, 2] * own_x + known[other, 3] * own_y > 0.6:
                        square = (known[other, 0] - x) ** 2 + (known[other, 1] - y) ** 2
                        if square < nearest:
                            nearest, at = square, other
        otherwise = min(field[i, j], UNKNOWN)
        if at < 0:
            score += otherwise
            conflicting += otherwise < 3 * UNKNOWN
            continue
        slope[0], slope[1] = known[at, 2], known[at, 3]
        slope[2] = arm_x * slope[1] - arm_y * slope[0]
        miss = (x - known[at, 0]) * slope[0] + (y - known[at, 1]) * slope[1]
        variance = seen[row, 4] ** 2 + 1 / known[at, 4]
        trust = 1 / (1 + miss**2 / (variance + gate**2 / 4)) ** 2
        fitting += trust
        score += (1 - trust) * 1.5 * otherwise
        for a in range(3):
            pull[a] += _INDEPENDENT_SHARE * trust / variance * slope[a] * miss
            for b in range(3):
                hold[a, b] += _INDEPENDENT_SHARE * trust / variance * slope[a] * slope[b]
    _loosen(hold, pull)
    count = max(len(seen), 1)
    return hold, pull, fitting / count, conflicting / count, _INDEPENDENT_SHARE * score


@subroutine
def _loosen(hold: Floats, pull: Floats) -> None:
    """Subtract the spurious information from the least constrained direction."""
    total = hold[0, 0] + hold[1, 1]
    weakest = total / 2 - math.hypot((hold[0, 0] - hold[1, 1]) / 2, hold[0, 1])
    if weakest <= 1e-9:
        return
    heading = math.atan2(2 * hold[0, 1], hold[0, 0] - hold[1, 1]) / 2
    x, y = -math.sin(heading), math.cos(heading)
    false = min(_FALSE_HOLD * total / weakest, 1.0) / weakest
    column = (
        hold[0, 0] * x + hold[0, 1] * y,
        hold[1, 0] * x + hold[1, 1] * y,
        hold[2, 0] * x + hold[2, 1] * y,
    )
    along = pull[0] * x + pull[1] * y
    for a in range(3):
        pull[a] -= false * column[a] * along
        for b in range(3):
            hold[a, b] -= false * column[a] * column[b]
