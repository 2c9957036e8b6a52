"""Many support vector machines on one kernel matrix, which differ only in their labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats

TOLERANCE = 1e-3
"""It applies to the margins, as in libsvm."""
MOST_SWEEPS = 2000
LARGEST_WORKING_SET = 600
NEAR_MARGIN = 0.05
SHRINK = 20
"""The working set's worst fault must fall by this factor before the next sweep over all."""
MOST_DRIFT = 0.2
"""This bounds the offset, which would run away while a working set cannot zero the weights' sum."""
ALIKE, RELATED = 0.1, 0.4
"""These are shares of labels in which two machines differ."""
STIFFNESS = 0.05
"""This scales the penalty that holds the weights' sum at zero."""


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

    def fit(self, labellings: Floats) -> Separators:
        """`labellings` is (machines, samples) of 1 and -1.

        A machine starts from the solution of one that is alike. Failing that, it borrows the
        separator of a related one, and all such borrowers share one matrix product.
        """
        signs = labellings.astype(np.float32)
        differing = (1 - signs @ signs.T / signs.shape[1]) / 2
        differing[np.triu_indices(len(signs))] = 1
        parents, alike = differing.argmin(axis=1), differing.min(axis=1) < ALIKE
        lenders = np.where(alike, -1, (differing < RELATED).argmax(axis=1))
        lenders[0] = -1

        weights, sums = np.zeros(signs.shape), np.zeros_like(signs)
        offsets = np.zeros(len(signs))
        for index, parent in enumerate(parents):
            if alike[index]:
                for array in weights, sums, offsets:
                    array[index] = array[parent]
            if differing[index, parent] > 0:
                own = labellings[index], weights[index], sums[index], offsets[index]
                offsets[index] = _descend(self._kernel, self._costs, *own)
            if len(borrowers := np.flatnonzero(lenders == index)):
                labels = labellings[borrowers]
                misfitted = labels * (sums[index] + offsets[index]) < 1
                weights[borrowers] = np.where(
                    self._costs == self._costs.max(),
                    weights[index],
                    labels * self._costs * misfitted,
                )
                sums[borrowers] = weights[borrowers].astype(np.float32) @ self._kernel
                offsets[borrowers] = offsets[index]
        return Separators(weights, offsets - weights @ self._means, sums + offsets[:, None])


@compiled("f4[:,:] f8[:] f8[:] &f8[:] &f4[:] f8")
def _descend(
    kernel: Floats, costs: Floats, labels: Floats, weights: Floats, sums: Floats, offset: float
) -> float:
    """It improves `weights` in place, keeps `sums` at `kernel @ weights`, and returns the offset.

    Most weights soon rest at a bound. Between sweeps over all, the others are solved by
    themselves on their own small part of the kernel, which fits in the processor's cache.
    """
    for index in range(len(labels)):
        if weights[index] * labels[index] < 0:
            _set_weight(kernel, weights, sums, index, 0.0)
    total = weights.sum()
    chosen = np.zeros(len(labels), dtype=np.int64)
    for _ in range(MOST_SWEEPS):
        worst, total, offset = _sweep(kernel, costs, labels, weights, sums, total, offset)
        if worst < TOLERANCE:
            break
        if STIFFNESS * abs(total) > MOST_DRIFT:
            continue
        count, start = 0, offset
        for index in range(len(labels)):
            excess = 1 - labels[index] * (sums[index] + offset)
            near = abs(excess) < NEAR_MARGIN * min(worst, 1.0) and count < LARGEST_WORKING_SET
            chosen[count] = index
            count += near or 0 < abs(weights[index]) < costs[index]
        busy, part = chosen[:count], np.empty((count, count), np.float32)
        for place in range(count):
            column = kernel[busy[place]]
            for other in range(count):
                part[place, other] = column[busy[other]]
        own = costs[busy], labels[busy], weights[busy], sums[busy]
        for _ in range(MOST_SWEEPS):
            left, total, offset = _sweep(part, *own, total, offset)
            if left < max(worst / SHRINK, TOLERANCE / 2) or abs(offset - start) > MOST_DRIFT:
                break
        for place in range(count):
            _set_weight(kernel, weights, sums, busy[place], own[2][place])
    return offset


@subroutine
def _sweep(
    kernel: Floats,
    costs: Floats,
    labels: Floats,
    weights: Floats,
    sums: Floats,
    total: float,
    offset: float,
) -> tuple[float, float, float]:
    """It returns the worst fault met, and the new total of all weights and offset."""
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


@subroutine
def _set_weight(kernel: Floats, weights: Floats, sums: Floats, index: int, weight: float) -> None:
    step, column = np.float32(weight - weights[index]), kernel[index]
    weights[index] = weight
    if step:
        for other in range(len(sums)):
            sums[other] += step * column[other]
