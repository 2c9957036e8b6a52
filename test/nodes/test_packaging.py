import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from comnsense_ros.nodes.runtime.graph import ROLES

ROOT = Path(__file__).parents[2]


def test_colcon_installs_every_node_at_pips_version():
    listed = re.search(r"foreach\(node ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())
    assert set(listed[1].split()) == set(ROLES)
    version = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert f'\nversion = "{version}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_scripts_can_be_run_where_a_symlink_install_leaves_them(tmp_path):
    text = (ROOT / "CMakeLists.txt").read_text()
    function = re.search(r"function\(install_script.*endfunction\(\)", text, re.DOTALL)[0]
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.20)\nproject(a NONE)\n{function}\n"
        "install_script(node module call bin)\n"
    )
    subprocess.run(["cmake", "-S", tmp_path, "-B", tmp_path / "build"], check=True)
    assert os.access(tmp_path / "build" / "scripts" / "node", os.X_OK)


def test_a_workspace_gets_every_library_from_rosdep_or_the_requirements():
    listed = re.search(r"\nLIBRARIES = \[(.*?)\]", (ROOT / "setup.py").read_text(), re.DOTALL)[1]
    by_pip = (ROOT / "workspace-requirements.txt").read_text().splitlines()
    by_rosdep = {key.text for key in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    keys = {"pillow": "pil", "pyyaml": "yaml", "scikit-learn": "sklearn"}
    for library, name in re.findall(r'"(([\w-]+)[^"]*)"', listed):
        assert library in by_pip or f"python3-{keys.get(name, name)}" in by_rosdep
