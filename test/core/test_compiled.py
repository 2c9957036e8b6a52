import subprocess
import sys

import numpy as np
import pytest

from comnsense_ros.core.compiled import extension_paths, find_extension, modules_with_loops
from comnsense_ros.device.extraction.normals import sweep_normals
from comnsense_ros.device.poses.rigid import change_between

IMPORTS = "from comnsense_ros.core.compiled import compiled, subroutine\n"
INNER = IMPORTS + "STEP = 1\nGAIN = 10\n@subroutine\ndef stepped(x):\n    return x + STEP\n"
OUTER = IMPORTS + (
    "from loops import inner\nfrom loops.inner import stepped\n"
    "@compiled('f8')\ndef scaled(x):\n    return stepped(x) * inner.GAIN\n"
)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """It writes a package of two modules, which are then imported anew."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "loops").mkdir()
    monkeypatch.syspath_prepend(tmp_path)

    def write(inner=INNER):
        (tmp_path / "loops" / "inner.py").write_text(inner)
        (tmp_path / "loops" / "outer.py").write_text(OUTER)
        for name in ("loops", "loops.inner", "loops.outer"):
            sys.modules.pop(name, None)
        return extension_paths("loops.outer")

    return write


@pytest.mark.parametrize("edit", [("STEP = 1", "STEP = 2"), ("x +", "x -"), ("= 10", "= 20")])
def test_an_edit_in_another_file_outdates_an_extension(write, edit):
    assert write() != write(INNER.replace(*edit))


def test_an_edit_that_a_loop_does_not_use_outdates_nothing(write):
    assert write() == write("# A comment\nUNUSED = 5\n" + INNER)


def test_a_missing_extension_is_built_and_replaces_the_outdated_one(write, tmp_path):
    (outdated,) = write(INNER.replace("STEP = 1", "STEP = 2"))
    outdated.parent.mkdir(parents=True)
    outdated.touch()
    write()
    program = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
from loops.outer import scaled
print(scaled(3), "numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "40.0 False\n"
    assert find_extension("loops.outer") and not outdated.exists()


def test_an_array_that_is_read_is_converted():
    moved = np.eye(4, dtype=np.float32)
    moved[3, :3] = 3, 4, 0
    assert change_between(np.eye(4, dtype=int), moved.T) == (5, 1)
    with pytest.raises(TypeError, match="argument 1"):
        change_between(np.eye(4), np.ones(16))


@pytest.mark.parametrize(
    "normals",
    [np.zeros((5, 3)), np.zeros((3, 5), "f4").T, np.frombuffer(bytes(60), "f4").reshape(5, 3)],
)
def test_an_array_that_is_written_must_fit(normals):
    with pytest.raises(TypeError, match="argument 3"):
        sweep_normals(np.ones((5, 3), "f4"), np.array([0, 5]), np.zeros((1, 3), "f4"), normals)


def test_an_installer_finds_the_loops():
    assert sweep_normals.__module__ in modules_with_loops()
