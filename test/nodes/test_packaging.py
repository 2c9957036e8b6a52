import re
from pathlib import Path
from xml.etree import ElementTree

import yaml

from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.graph import ROLES

ROOT = Path(__file__).parents[2]


def test_colcon_installs_every_node_at_pips_version():
    listed = re.search(r"foreach\(node ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())
    assert set(listed[1].split()) == set(ROLES)
    version = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert f'\nversion = "{version}"' in (ROOT / "pyproject.toml").read_text()


def test_the_rviz_layout_shows_every_marker_topic():
    layout = yaml.safe_load((ROOT / "config" / "comnsense.rviz").read_text())
    shown = {display["Topic"]["Value"] for display in layout["Visualization Manager"]["Displays"]}
    published = {topic for name, topic in vars(names).items() if name.endswith("_MARKERS")}
    assert shown == {*published, names.GRID}
