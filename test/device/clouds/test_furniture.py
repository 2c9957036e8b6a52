"""One room that was cut from a scan, with furniture that hides its walls."""

import numpy as np
import pytest
import shapely
from support.clouds import box, level_of, without, write

OFFICE = np.r_[box([0, 0, 0], [5, 3.5, 2.7], 0.06), box([1, 2.4, 0.7], [4, 3.2, 0.75], 0.06)]


def furnished(points, low, high):
    """A box against the wall at y = 0. A scanner sees its front, and nothing that it covers."""
    piece = box(low, high, 0.06)
    piece = piece[(piece[:, 1] > 0) & (piece[:, 2] > 0)]
    return np.r_[without(points, np.subtract(low, 0.01), np.add(high, 0.01)), piece]


def missed_area(points, tmp_path):
    (room,) = level_of(write(tmp_path / "a.ply", points)).spaces
    return (room.outline ^ shapely.box(0, 0, 5, 3.5)).area


@pytest.mark.parametrize("seed", range(4))
def test_the_wall_is_behind_its_bookshelves(seed, tmp_path):
    rng = np.random.default_rng(seed)
    first, last, depth, top = rng.uniform([0, 3.5, 0.28, 1.9], [0.8, 5, 0.6, 2.35])
    assert missed_area(furnished(OFFICE, [first, 0, 0], [last, depth, top]), tmp_path) < 0.2


def test_the_wall_is_behind_a_counter_and_its_cabinets(tmp_path):
    kitchen = furnished(OFFICE, [0.3, 0, 0], [4.4, 0.6, 0.9])
    assert missed_area(furnished(kitchen, [0.3, 0, 1.45], [4.4, 0.35, 2.7]), tmp_path) < 0.2
