import numpy as np
import pytest
import shapely

from comnsense_ros.core.geometry.proximity import near_pairs


def scattered(random, count, are_points, origin):
    starts = origin + random.uniform(0, random.choice([3, 40], 2), (count, 2))
    if are_points:
        return starts, shapely.points(starts)
    spans = random.normal(size=(count, 2)) * random.choice([0, 0.5, 20], (count, 1))
    ends = np.stack([starts, starts + spans], axis=1)
    return ends, [shapely.MultiPoint(one).convex_hull for one in ends]


@pytest.mark.parametrize("seed", range(24))
def test_the_pairs_are_those_that_shapely_finds(seed):
    random = np.random.default_rng(seed)
    origin, distance = random.choice([0, 5e6]), random.choice([0.0, 0.05, 1.0])
    (first, mine), (second, theirs) = (
        scattered(random, random.choice([1, 30, 300]), random.random() < 0.3, origin)
        for _ in range(2)
    )
    expected = np.nonzero(shapely.distance(np.array(mine)[:, None], theirs) <= distance)
    assert np.array_equal(near_pairs(first, second, distance), expected)


def test_nothing_is_near_nothing():
    some, none = np.zeros((3, 2, 2)), np.empty((0, 2, 2))
    assert np.shape(near_pairs(some, none, 1.0)) == np.shape(near_pairs(none, some, 1.0)) == (2, 0)
