"""The walk along an unmeasured stretch, constrained by what was seen of it.

All walks are weighed at once, by the forward-backward algorithm on a grid of cells, so a room's
probability is exact and no seed is involved.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.grammar.room_states import BLANK, BLANK_LENGTH, RoomStates

SAME_ROOM = 0.3  # share of its width by which each wall of a room may be off
LEAST_PROBABLE = 0.2  # Rooms below this are not worth a guess.
SHARED_WALL = 0.35  # m between two guesses that are closed up
_NEGLIGIBLE = 3e-4
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class WalkConstraints:
    step: float
    """This is a cell's length."""
    evidence: Floats
    """`[a, w]` is the likelihood of a room of w + 1 cells from cell a, over that of a blank."""
    first: Floats
    last: Floats
    """These are each state's weights of coming first and of coming last."""


@dataclass(frozen=True)
class Guess:
    low: float
    high: float
    """Both run from the stretch's start to the centre of one of the room's partitions."""
    probability: float


def _sweep(
    evidence: Floats, sizes: Floats, transitions: Floats, first: Floats
) -> tuple[Floats, Floats, Floats]:
    """It returns each border's weights of ending and beginning each state, and their log scale."""
    cells, widest = evidence.shape
    ending, beginning = np.zeros((2, cells + 1, len(first)))
    scales = np.zeros(cells + 1)
    beginning[0] = first
    arriving = np.log(_by_end(evidence)[:, ::-1] + _TINY)
    sizes = sizes[::-1]
    for border in range(1, cells + 1):
        start = max(border - widest, 0)
        weights = scales[start:border] + arriving[border - 1, start - border :]
        top = max(weights.max(), scales[border - 1])
        here = np.exp(weights - top) @ (beginning[start:border] * sizes[start - border :])
        here[BLANK] = beginning[border - 1, BLANK] * math.exp(scales[border - 1] - top) + _TINY
        total = here.sum()
        ending[border] = here / total
        beginning[border] = ending[border] @ transitions
        scales[border] = top + math.log(total)
    return ending, beginning, scales


def _by_end(table: Floats) -> Floats:
    """It turns a table of rooms by their first cell into one by their last."""
    cells, widest = table.shape
    first = np.arange(cells)[:, None] - np.arange(widest)
    return np.where(first >= 0, table[first.clip(min=0), np.arange(widest)], 0.0)


def room_probabilities(states: RoomStates, constraints: WalkConstraints) -> Floats:
    """Entry `[a, w]` says how probably a room of w + 1 cells starts at cell a."""
    evidence, step = constraints.evidence, constraints.step
    cells, widest = evidence.shape
    sizes = states.densities(step * np.arange(1, widest + 1)) * step
    transitions = states.transitions.copy()
    transitions[BLANK] *= step / BLANK_LENGTH
    transitions[BLANK, BLANK] += 1 - step / BLANK_LENGTH

    ending, before, scales_before = _sweep(evidence, sizes, transitions, constraints.first)
    _, after, scales_after = _sweep(_by_end(evidence)[::-1], sizes, transitions.T, constraints.last)
    after, scales_after = after[::-1], scales_after[::-1]
    total = scales_before[-1] + math.log(float(ending[-1] @ constraints.last))
    probabilities = np.zeros_like(evidence)
    for w in range(min(widest, cells)):
        count = cells - w
        weights = (before[:count] * after[w + 1 :]) @ sizes[w] * evidence[:count, w]
        probabilities[:count, w] = weights * np.exp(
            scales_before[:count] + scales_after[w + 1 :] - total
        )
    return probabilities


def _nearly(probabilities: Floats) -> Floats:
    """It says for each likely room how probably there is one with both walls near its own."""
    cells, widest = probabilities.shape
    summed = np.pad(np.cumsum(probabilities, axis=1), ((0, 0), (1, 0)))
    first, w = np.nonzero(probabilities > _NEGLIGIBLE)
    slack = np.rint(SAME_ROOM * (w + 1)).astype(int)[:, None]
    shift = np.arange(-slack.max(initial=0), slack.max(initial=0) + 1)
    other = first[:, None] + shift
    valid = (np.abs(shift) <= slack) & (other >= 0) & (other < cells)
    other = other.clip(0, cells - 1)
    # Both walls together may be off by one and a half times what one may.
    spare = np.minimum(slack, (3 * slack) // 2 - np.abs(shift))
    narrowest, broadest = w[:, None] - shift - spare, w[:, None] - shift + spare + 1
    mass = summed[other, broadest.clip(0, widest)] - summed[other, narrowest.clip(0, widest)]
    near = np.zeros_like(probabilities)
    near[first, w] = (mass * valid).sum(axis=1)
    return near.clip(max=1.0)


def most_probable_rooms(states: RoomStates, constraints: WalkConstraints) -> list[Guess]:
    """It finds the rooms, side by side, of which the most are expected to be right."""
    exact = room_probabilities(states, constraints)
    near = _nearly(exact)
    # Many rooms are nearly right; the exact probability picks the likeliest of them.
    gains = _by_end(near - LEAST_PROBABLE + 0.5 * np.sqrt(exact) * (near > LEAST_PROBABLE))
    cells, widest = exact.shape
    best = np.zeros(cells + 1)
    taken = np.zeros(cells + 1, dtype=int)
    for border in range(1, cells + 1):
        totals = best[border - 1 :: -1][:widest] + gains[border - 1, :border]
        w = int(totals.argmax())
        best[border] = max(totals[w], best[border - 1])
        taken[border] = w + 1 if totals[w] > best[border - 1] else 0

    guesses: list[Guess] = []
    border, step = cells, constraints.step
    limit = cells * step
    while border > 0:
        if size := int(taken[border]):
            high = limit if limit - border * step <= SHARED_WALL else border * step
            low = (border - size) * step
            limit = low if low > SHARED_WALL else 0.0
            guesses.append(Guess(limit, high, float(near[border - size, size - 1])))
        border -= max(size, 1)
    return guesses[::-1]
