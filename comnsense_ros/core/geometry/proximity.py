"""Finding the segments and points that lie near each other."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints

_FAN = 4  # children of a node
_FINEST = 0.25  # m, to which the curve that orders the segments is resolved


class SegmentIndex:
    """A packed R-tree of (n, 2, 2) segments or (n, 2) points, in the order of a Z curve."""

    def __init__(self, shapes: Floats) -> None:
        self._ends = np.ascontiguousarray(_as_segments(shapes), np.float64)
        self._order = np.argsort(_z_order(self._ends))
        self._boxes = _boxes(self._ends, self._order)

    def near(self, shapes: Floats, distance: float) -> tuple[Ints, Ints]:
        """Sorted pairs of a given shape and an indexed one, at most `distance` apart."""
        pairs = _near(_as_segments(shapes), self._ends, self._order, self._boxes, distance)
        pairs.sort()
        first, second = np.divmod(pairs, max(len(self._order), 1))
        return first, second


def near_pairs(first: Floats, second: Floats, distance: float) -> tuple[Ints, Ints]:
    """Indices into both, of those within `distance` of each other. Either may be (n, 2) points."""
    return SegmentIndex(second).near(first, distance)


def _as_segments(shapes: Floats) -> Floats:
    return shapes[:, None] if shapes.ndim == 2 else shapes


@compiled("f8[:,:,:]")
def _z_order(ends: Floats) -> Ints:
    codes = np.zeros(len(ends), np.int64)
    for k in range(len(ends)):
        for axis in range(2):
            bits = int((ends[k, 0, axis] + ends[k, -1, axis]) / 2 / _FINEST) & 0xFFFF
            for shift, mask in (8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555):
                bits = (bits | bits << shift) & mask
            codes[k] |= bits << axis
    return codes


@compiled("f8[:,:,:] i8[:]")
def _boxes(ends: Floats, order: Ints) -> Floats:
    """The `_bounds` of a heap, whose last level holds the segments."""
    first = 0
    while first * (_FAN - 1) + 1 < len(ends):
        first = first * _FAN + 1
    boxes = np.full((first + len(ends), 4), np.inf)
    for node in range(len(boxes) - 1, -1, -1):
        if node >= first:
            boxes[node, 0], boxes[node, 1], boxes[node, 2], boxes[node, 3] = _bounds(
                ends, order[node - first]
            )
        for side in range(4 if node else 0):
            parent = (node - 1) // _FAN
            boxes[parent, side] = min(boxes[parent, side], boxes[node, side])
    return boxes


@compiled("f8[:,:,:] f8[:,:,:] i8[:] f8[:,:] f8")
def _near(first: Floats, second: Floats, order: Ints, boxes: Floats, distance: float) -> Ints:
    """The near pairs, each packed into one number. A point is a segment with one end."""
    pairs, stack, leaves = [0][:0], np.zeros(32 * _FAN, np.intp), len(boxes) - len(second)
    for i in range(len(first) if len(second) else 0):
        left, low, right, high = _bounds(first, i)
        left, low, right, high = distance - left, distance - low, distance - right, distance - high
        stack[0], size = 0, 1
        while size:
            size -= 1
            node = stack[size]
            if node < leaves:
                for k in range(node * _FAN + 1, min((node + 1) * _FAN + 1, len(boxes))):
                    stack[size] = k
                    is_near = (boxes[k, 0] <= right) & (boxes[k, 1] <= high)
                    size += is_near & (boxes[k, 2] <= left) & (boxes[k, 3] <= low)
            elif _squared_gap(first, i, second, order[node - leaves]) <= distance**2:
                pairs.append(i * len(second) + order[node - leaves])
    return np.array(pairs)


@subroutine
def _bounds(ends: Floats, k: int) -> tuple[float, float, float, float]:
    """The least x and y, and the least of their negatives."""
    x0, y0, x1, y1 = ends[k, 0, 0], ends[k, 0, 1], ends[k, -1, 0], ends[k, -1, 1]
    return min(x0, x1), min(y0, y1), -max(x0, x1), -max(y0, y1)


@subroutine
def _squared_gap(first: Floats, i: int, second: Floats, j: int) -> float:
    a, b = complex(first[i, 0, 0], first[i, 0, 1]), complex(first[i, -1, 0], first[i, -1, 1])
    c, d = complex(second[j, 0, 0], second[j, 0, 1]), complex(second[j, -1, 0], second[j, -1, 1])
    if _straddles(b - a, c - a, d - a) and _straddles(d - c, a - c, b - c):
        return 0.0
    ahead = min(squared_offset(b - a, c - a), squared_offset(b - a, d - a))
    return min(ahead, squared_offset(d - c, a - c), squared_offset(d - c, b - c))


@subroutine
def _straddles(span: complex, one: complex, other: complex) -> bool:
    return (span.conjugate() * one).imag * (span.conjugate() * other).imag < 0


@subroutine
def squared_offset(span: complex, point: complex) -> float:
    """From a point to the segment between the origin and `span`."""
    share = (span.conjugate() * point).real / max(span.real**2 + span.imag**2, 1e-30)
    gap = point - span * min(max(share, 0.0), 1.0)
    return gap.real**2 + gap.imag**2
