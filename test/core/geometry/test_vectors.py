import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from comnsense_ros.core.geometry.vectors import covariance, eigenvalues, eigenvector

seeds = st.integers(0, 10**6)


@given(seeds)
def test_the_closed_form_eigenvectors_are_numpys(seed):
    random = np.random.default_rng(seed)
    points = Rotation.random(None, seed).apply(random.normal(5, (1, 0.3, 0.01), (30, 3)))
    values, vectors = np.linalg.eigh(np.cov(points.T, bias=True))
    spread = covariance(points, 30)
    assert eigenvalues(spread) == pytest.approx(values[::-1], abs=1e-9)
    for value, vector in zip(eigenvalues(spread)[::-1], vectors.T, strict=True):
        assert abs(vector @ eigenvector(spread, value)) == pytest.approx(1)
