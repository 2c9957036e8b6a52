import numpy as np
import pytest

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.units import unit_of


def test_units_are_told_or_refused():
    near = np.linspace(1, 4, 100, dtype=np.float32)
    assert unit_of(near) == unit_of(np.r_[near, np.full(300, 1000)].astype(np.float32)) == 1
    assert unit_of(near * 1000) == 0.001
    assert unit_of(near * np.nan) is None
    for doubtful in (near.astype(np.uint16), near * 50):
        with pytest.raises(RecordingError, match="--depth-scale"):
            unit_of(doubtful)
