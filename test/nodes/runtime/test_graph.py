from pathlib import Path

import pytest

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.nodes.runtime.graph import MAX_BAGS, Bag, Server, pipeline_nodes


def test_too_many_bags_are_refused_before_anything_starts():
    bags = [Bag(Path("bag"), f"d{number}", f"r{number}") for number in range(MAX_BAGS + 1)]
    with pytest.raises(SettingsError, match="33 bags were given, and one graph takes 32"):
        pipeline_nodes("/", bags, Server(Path("out")), Settings(), 0.0)
