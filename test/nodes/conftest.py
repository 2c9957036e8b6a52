from importlib.util import find_spec

import pytest

if not (find_spec("rclpy") and find_spec("comnsense_ros.msg")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def graph(tmp_path):
    from support.graph import Graph

    with Graph(tmp_path) as started:
        yield started
