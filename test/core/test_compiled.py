import importlib
import sys

import pytest

from comnsense_ros.core import machine_code

DECORATED = "from comnsense_ros.core.compiled import compiled\n"
INNER = DECORATED + "STEP = 1\nGAIN = 10\n@compiled\ndef stepped(x):\n    return x + STEP\n"
OUTER = DECORATED + (
    "from loops import inner\nfrom loops.inner import stepped\n"
    "@compiled\ndef scaled(x):\n    return stepped(x) * inner.GAIN\n"
)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """It gives the outer loop as a new process would import it."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "loops").mkdir()

    def load(inner=INNER):
        (tmp_path / "loops" / "inner.py").write_text(inner)
        (tmp_path / "loops" / "outer.py").write_text(OUTER)
        importlib.invalidate_caches()
        for name in ("loops", "loops.inner", "loops.outer"):
            sys.modules.pop(name, None)
        return importlib.import_module("loops.outer").scaled

    return load


def was_cached(loop):
    return bool(loop._for_python.stats.cache_hits)


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [("STEP = 1", "STEP = 2", 50), ("x + STEP", "x - STEP", 20), ("GAIN = 10", "GAIN = 20", 80)],
)
def test_an_edit_in_another_file_reaches_a_cached_loop(load, tmp_path, old, new, result):
    assert load()(3) == 40
    assert load(INNER.replace(old, new))(3) == result
    assert len(list((tmp_path / "cache" / "comnsense").iterdir())) == 2


def test_an_edit_that_a_loop_does_not_use_compiles_nothing(load):
    assert load()(3) == 40
    again = load("# A comment\nUNUSED = 5\n" + INNER)
    assert again(3) == 40
    assert was_cached(again)
    assert again(0.5) == 15


def test_a_folder_that_cannot_be_written_gives_way_to_the_next(load, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(machine_code, "_folders", lambda: [tmp_path / "file", tmp_path / "own"])
    first, again = load(), load()
    assert first(3) == again(3) == 40
    assert was_cached(again)
