"""Connected components of a raster, as in `scipy.ndimage`.

Importing SciPy takes a quarter of a short run, so a plan of one walk does without it.
"""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Bools, Ints


@compiled("b1[:,:] b1")
def components(mask: Bools, by_corners: bool) -> tuple[Ints, int]:
    """Each cell's component, numbered from 1 in raster order or else 0, and their count."""
    (rows, columns), used = mask.shape, 0
    labels = np.zeros((rows, columns), np.int32)
    parents = np.zeros(rows * (columns // 2 + 1) + 1, np.int32)
    for row in range(rows):
        end = 0
        while end < columns:
            first = end
            while end < columns and mask[row, end]:
                end += 1
            if end > first:
                used += 1
                parents[used], last = used, 0
                labels[row, first:end] = used
                for column in range(max(first - by_corners, 0), min(end + by_corners, columns)):
                    if row and labels[row - 1, column] not in (0, last):
                        last = labels[row - 1, column]
                        one, other = _root(parents, last), _root(parents, used)
                        parents[max(one, other)] = min(one, other)
            end += 1
    count = 0
    for run in range(1, used + 1):  # a run's parent comes before it, and so has its number
        count += parents[run] == run
        parents[run] = count if parents[run] == run else parents[parents[run]]
    for row in range(rows):
        for column in range(columns):
            labels[row, column] = parents[labels[row, column]]
    return labels, count


@subroutine
def _root(parents: Ints, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


def windows_of(labels: Ints) -> dict[int, tuple[slice, slice]]:
    """The bounding box of each label above 0."""
    boxes = _bounds(labels, labels.max(initial=0)).tolist()
    return {k: (slice(a, b), slice(c, d)) for k, (a, b, c, d) in enumerate(boxes) if b}


@compiled("i4[:,:] i8")
def _bounds(labels: Ints, highest: int) -> Ints:
    boxes = np.zeros((highest + 1, 4), np.int64)
    boxes[:, ::2] = labels.size
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            k = labels[row, column]
            if k > 0:
                boxes[k, 0], boxes[k, 1] = min(boxes[k, 0], row), row + 1
                boxes[k, 2], boxes[k, 3] = min(boxes[k, 2], column), max(boxes[k, 3], column + 1)
    return boxes
