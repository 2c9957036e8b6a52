"""A file's points in metres, thinned about the cloud's own middle."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.recordings.clouds.formats.cloud_file import CloudFile
from comnsense_ros.recordings.limits import MAX_CLOUD_FILE_EXTENT

SPACING = 0.05  # m
FEWEST_POINTS = 200
_SMALLEST_ROOM = (0.7, 1.2, 1.8)  # m that a scan of one spans
_GRAIN = 2.0**-13  # m; rounding to it leaves no trace of where the file's origin was
_UNIT_NAMES = {0.01: "centimetres", 0.001: "millimetres", 0.3048: "feet", 0.0254: "inches"}


@dataclass(frozen=True, eq=False)
class ThinCloud:
    points: Floats
    """In metres from `middle`."""
    middle: Floats
    """In metres from the file's origin."""
    unit: float
    stretch: Floats

    def local(self, places: Floats) -> Floats:
        """Places in the file's coordinates, as `points` has them."""
        return (places * self.unit - self.middle) @ self.stretch


def load(file: CloudFile, given_unit: float, note: Callable[[str], None]) -> ThinCloud:
    sample = file.sample[np.isfinite(file.sample).all(axis=1) & file.sample.any(axis=1)]
    if len(sample) < FEWEST_POINTS:
        raise RecordingError(f"holds only {len(sample)} points, too few for a plan")
    spans = _spans(sample)
    unit = given_unit or file.unit or _unit_of(spans[0])
    if unit != 1 and not given_unit:
        name = _UNIT_NAMES.get(round(unit, 4), f"units of {unit:g} m")
        note(f"its coordinates are {name}; converted (--depth-scale overrides this)")
    middle = np.median(sample, axis=0) * unit
    pieces, pivot = file.pieces(unit), middle / unit
    stretch = np.eye(3) if file.stretch is None else file.stretch
    if file.stretch is not None:
        pieces = ((piece - pivot) @ stretch + pivot for piece in pieces)
        scales = " by ".join(f"{1 / length:.3f}" for length in np.linalg.norm(stretch[:2], axis=1))
        note(f"its projection has a scale of {scales} here; undone about the cloud's middle")
    points, strays = thinned(pieces, SPACING, unit, middle)
    if strays > 0.05:
        raise RecordingError(
            f"reaches more than {MAX_CLOUD_FILE_EXTENT:g} m from its middle, which is the "
            "limit; crop it to the building, or give its unit with --depth-scale"
        )
    spans = _spans(points[:: len(points) // 20_000 + 1]) if len(points) > 3 else spans * unit
    if len(points) < FEWEST_POINTS or (spans < _SMALLEST_ROOM).any():
        size = " x ".join(f"{span:.2g}" for span in spans[::-1])
        raise RecordingError(
            f"measures {size} m, too small for a building; if its scale is not true, give the "
            "length of its unit in metres with --depth-scale"
        )
    return ThinCloud(points, middle, unit, stretch)


def _spans(points: Floats) -> Floats:
    """The bulk's extents along its own axes, least first."""
    offsets = points - np.median(points, axis=0)
    ranges = np.abs(offsets).max(axis=1)
    bulk = offsets[ranges <= np.percentile(ranges, 95)]
    axes = np.linalg.eigh(np.cov(bulk.T))[1]
    return np.sort(np.ptp(np.percentile(offsets @ axes, [1, 99], axis=0), axis=0))


def _unit_of(least_span: float) -> float:
    """Guess metres a unit, given that a building's least span is from 1.5 to 150 m."""
    return 1.0 if least_span < 150 else 0.01 if least_span < 1500 else 0.001


def thinned(
    pieces: Iterable[Floats], spacing: float, unit: float = 1.0, middle: Floats | None = None
) -> tuple[Floats, float]:
    """The mean of the points in each cube, and the share of points that lie out of reach."""
    middle = np.zeros(3) if middle is None else middle
    keys: Ints = np.zeros(2**16, np.int64)
    sums: Floats = np.zeros((len(keys), 4))
    counts = np.zeros(3, np.int64)
    for piece in pieces:
        rest = np.ascontiguousarray(piece, np.float64)
        while len(rest := rest[_pour(rest, spacing, unit, middle, keys, sums, counts) :]):
            keys, sums = _doubled(keys, sums)
    order = np.flatnonzero(keys)
    sums = sums[order[np.argsort(keys[order])]]
    return sums[:, :3] / sums[:, 3:], counts[2] / max(counts[1], 1)


@subroutine
def _slot(keys: Ints, key: int) -> int:
    slot = ((key ^ key >> 23) * 2654435761 >> 16) & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@compiled("f8[:,:] f8 f8 f8[:] &i8[:] &f8[:,:] &i8[:]")
def _pour(
    points: Floats,
    spacing: float,
    unit: float,
    middle: Floats,
    keys: Ints,
    sums: Floats,
    counts: Ints,
) -> int:
    """Add points to the table of cubes until it is full, and give how many were taken.

    `counts` holds the numbers of cubes, of returns and of strays.
    """
    local = np.empty(3)
    for index, point in enumerate(points):
        if counts[0] > 0.7 * len(keys):
            return index
        if not np.isfinite(point[0] + point[1] + point[2]) or point[0] == point[1] == point[2] == 0:
            continue
        counts[1] += 1
        for axis in range(3):
            local[axis] = np.rint((point[axis] * unit - middle[axis]) / _GRAIN) * _GRAIN
        if max(abs(local[0]), abs(local[1]), abs(local[2])) >= MAX_CLOUD_FILE_EXTENT:
            counts[2] += 1
            continue
        key = 1
        for axis in range(3):  # The odd offset keeps walls on round numbers off the cubes' sides.
            key = key << 15 | int(local[axis] / spacing + 2**14 + 0.37)
        slot = _slot(keys, key)
        counts[0] += keys[slot] == 0
        keys[slot] = key
        for axis in range(3):
            sums[slot, axis] += local[axis]
        sums[slot, 3] += 1
    return len(points)


@compiled("i8[:] f8[:,:]")
def _doubled(keys: Ints, sums: Floats) -> tuple[Ints, Floats]:
    more_keys, more_sums = np.zeros(2 * len(keys), np.int64), np.zeros((2 * len(keys), 4))
    for index, key in enumerate(keys):
        if key:
            slot = _slot(more_keys, key)
            more_keys[slot], more_sums[slot] = key, sums[index]
    return more_keys, more_sums
