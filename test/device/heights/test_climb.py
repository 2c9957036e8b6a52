import numpy as np

from comnsense_ros.device.heights.climb import climbed_path


def test_a_sensor_that_only_rises_keeps_its_path():
    path, heights = climbed_path(np.ones((2, 2)), np.array([[1.0, 1.0, 0.0], [1.0, 1.0, 0.8]]))
    assert path.tolist() == [[1, 1], [1, 1]] and len(heights) == 2
