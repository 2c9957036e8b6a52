"""Many support vector machines on one kernel matrix, which differ only in their labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats

TOLERANCE = 1e-3
"""On the margins, as in libsvm."""
MOST_SWEEPS = 2000
LARGEST_WORKING_SET = 600
NEAR = 0.1
SHRINK = 10
STIFFNESS = 0.05
"""Of the penalty that holds the weights' sum at zero."""


@dataclass(frozen=True, eq=False)
class Separators:
    """One a row. A decision value is `kernel @ weights + bias`."""

    weights: Floats
    biases: Floats
    decisions: Floats


class SharedKernelSvm:
    """Solves the usual dual, with its bias, by coordinate descent on an augmented Lagrangian."""

    def __init__(self, kernel: Floats, costs: Floats) -> None:
        # Weights sum to zero, so centring changes no solution. It removes the one huge eigenvalue.
        self._means = kernel.mean(axis=0, dtype=np.float32)
        self._kernel = np.subtract(kernel, self._means, dtype=np.float32)
        self._kernel -= (self._means - self._means.mean())[:, None]
        self._costs = costs

    def fit(self, labellings: Floats, near: Floats | None = None) -> Separators:
        """`labellings` is (machines, samples) of 1 and -1. `near` holds weights to start from."""
        weights = np.zeros(labellings.shape) if near is None else near * (near * labellings > 0)
        decisions = weights.astype(np.float32) @ self._kernel
        offsets = np.array(
            [
                _descend(self._kernel, self._costs, *machine)
                for machine in zip(labellings, weights, decisions, strict=True)
            ]
        )
        return Separators(weights, offsets - weights @ self._means, decisions + offsets[:, None])


@compiled
def _descend(kernel: Floats, costs: Floats, labels: Floats, weights: Floats, sums: Floats) -> float:
    """Improves `weights` in place, keeps `sums` at `kernel @ weights`, and returns the offset.

    Most weights soon rest at a bound. Between sweeps over all, the others are solved by
    themselves on their own small part of the kernel, which fits in the processor's cache.
    """
    total, offset = weights.sum(), 0.0
    for _ in range(MOST_SWEEPS):
        worst, total, offset = _sweep(kernel, costs, labels, weights, sums, total, offset)
        if worst < TOLERANCE:
            break
        busy = np.flatnonzero(
            ((weights != 0) & (np.abs(weights) < costs))
            | (np.abs(labels * (sums + offset) - 1) < NEAR * min(worst, 1.0))
        )
        if len(busy) > LARGEST_WORKING_SET:
            busy = np.flatnonzero((weights != 0) & (np.abs(weights) < costs))
        part = np.empty((len(busy), len(busy)), np.float32)
        for place, index in enumerate(busy):
            for other in range(len(busy)):
                part[place, other] = kernel[index, busy[other]]
        own = costs[busy], labels[busy], weights[busy], sums[busy]
        for _ in range(MOST_SWEEPS):
            left, total, offset = _sweep(part, *own, total, offset)
            if left < max(worst / SHRINK, TOLERANCE / 2):
                break
        for index, weight in zip(busy, own[2]):  # noqa: B905
            _set_weight(kernel, weights, sums, index, weight)
    return offset


@compiled
def _sweep(
    kernel: Floats,
    costs: Floats,
    labels: Floats,
    weights: Floats,
    sums: Floats,
    total: float,
    offset: float,
) -> tuple[float, float, float]:
    """Returns the worst fault met, and the new total of all weights and offset."""
    worst = 0.0
    for index in range(len(labels)):
        excess = 1 - labels[index] * (sums[index] + offset + STIFFNESS * total)
        old = labels[index] * weights[index]
        fault = max(excess * (old < costs[index]), -excess * (old > 0))
        if fault > TOLERANCE / 4:
            worst = max(worst, fault)
            new = min(max(old + excess / (kernel[index, index] + STIFFNESS), 0.0), costs[index])
            total += labels[index] * (new - old)
            _set_weight(kernel, weights, sums, index, labels[index] * new)
    return max(worst, abs(total)), total, offset + STIFFNESS * total


@compiled
def _set_weight(kernel: Floats, weights: Floats, sums: Floats, index: int, weight: float) -> None:
    step, column = np.float32(weight - weights[index]), kernel[index]
    weights[index] = weight
    if step:
        for other in range(len(sums)):
            sums[other] += step * column[other]
