import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.geometry.delaunay import triangulated
from comnsense_ros.core.geometry.tiles import clipped, tiles_of


@pytest.mark.parametrize("seed", range(8))
def test_triangles_tile_the_plane_and_their_circles_are_empty(seed):
    rng = np.random.default_rng(seed)
    lattice = rng.integers(0, (rng.choice([3, 40, 10_000]), rng.choice([1, 30])), (500, 2)) / 5
    points = Pose2(4e5 * (seed % 2), 5e6 * (seed % 2), seed // 4).apply(lattice)
    triangles, beyond = triangulated(points)
    first, second, third = ((triangles - points[0]) @ (1, 1j)).T
    second, third = second - first, third - first
    areas = (second.conj() * third).imag
    assert (
        len(triangles) == 2 * len(points) + 1 and (areas > -1e-9).all() and (beyond < 0).sum() == 3
    )
    own, side = np.nonzero(beyond >= 0)
    assert (beyond[beyond[own, side]] == own[:, None]).any(axis=1).all()
    wide = areas > 1e-3
    spokes = ((abs(second) ** 2 * third - abs(third) ** 2 * second) / (2j * areas + 1e-300))[wide]
    centres = first[wide] + spokes
    gaps = KDTree(points - points[0]).query(np.column_stack([centres.real, centres.imag]))[0]
    assert (gaps > abs(spokes) * (1 - 1e-6) - 1e-3).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_shape_grown_tile_by_tile_is_the_shape_grown(seed):
    shape = shapely.multipoints(np.random.default_rng(seed).uniform(0, 70, (200, 2))).buffer(2)
    grown = [clipped(part.buffer(0.5), box) for box, part in tiles_of(shape, 0.6)]
    assert len(grown) > 4
    assert shapely.area(grown).sum() == pytest.approx(shape.buffer(0.5).area, rel=1e-3)
