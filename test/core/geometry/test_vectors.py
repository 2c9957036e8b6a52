import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from comnsense_ros.core.geometry.vectors import covariance, eigenvalues, eigenvector, flat_normal

seeds = st.integers(0, 10**6)


def normal_of(matrix):
    return flat_normal(tuple(matrix.astype(float)[np.triu_indices(3)]), 0.02, 0.06)


@given(seeds)
def test_the_closed_form_eigenvectors_are_numpys(seed):
    random = np.random.default_rng(seed)
    points = Rotation.random(None, seed).apply(random.normal(5, (1, 0.3, 0.01), (30, 3)))
    values, vectors = np.linalg.eigh(np.cov(points.T, bias=True))
    spread = covariance(points, 30)
    assert eigenvalues(spread) == pytest.approx(values[::-1], abs=1e-9)
    for value, vector in zip(eigenvalues(spread)[::-1], vectors.T, strict=True):
        assert abs(vector @ eigenvector(spread, value)) == pytest.approx(1)


@given(seeds, st.floats(0.2, 1), st.floats(0, 0.05))
def test_the_closed_form_normal_is_the_least_eigenvector(seed, breadth, thickness):
    axes = Rotation.random(random_state=seed).as_matrix()
    normal = normal_of(axes @ np.diag([1, breadth**2, thickness**2]) @ axes.T)
    assert abs(axes[:, 2] @ normal) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("variances", [(1, 0, 0), (1, 1, 1), (0, 0, 0)])
def test_a_line_or_a_blob_has_no_normal(variances):
    assert normal_of(np.diag(variances)) == (0, 0, 0)
