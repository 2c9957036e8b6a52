import sys
from dataclasses import replace

import pytest
import shapely
from support.small_office import small_office

from comnsense_ros.cli.main import main
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.formats import FORMATS
from comnsense_ros.export.plan_json import plan_to_json

PLACE = ["--latitude", "-33.9", "--longitude", "-70.6", "--heading", "10"]


def export(folder, *arguments, plan=None):
    (folder / "plan.json").write_text(plan_to_json(plan or small_office()))
    return main(["export", str(folder), "-o", str(folder / "out"), *arguments])


def test_several_formats_at_once(tmp_path, capsys):
    assert export(tmp_path, "--format", "CSV, rmf", "--format", "geojson", *PLACE) == 0
    names = ["rooms.csv", "plan.building.yaml", "level_0.geojson", "level_1.geojson"]
    assert capsys.readouterr().out.splitlines() == [str(tmp_path / "out" / name) for name in names]
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == set(names)


def test_every_format_takes_storeys_that_lack_walls_spaces_or_both(tmp_path):
    ground, upstairs = small_office().levels
    levels = (replace(ground, walls=()), replace(upstairs, spaces=()), Level(2, 5.0))
    assert export(tmp_path, "--format", ",".join(FORMATS), *PLACE, plan=Plan("map", levels)) == 0
    assert len(list((tmp_path / "out").glob("[!.]*"))) == 3 * 11 + 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--format", "csv,dwg"], "no format 'dwg'; choose from nav2, dxf"),
        (["--format", "csv,geojson"], "give --latitude and --longitude"),
        (["--format", "geojson", *PLACE[:4]], "add --heading"),
        (["--format", "geojson", *PLACE, "--latitude", "139.7"], "latitude 139.7 is out of range"),
        (["--format", "geojson", *PLACE, "--heading", "nan"], "heading nan is out of range"),
        (["--format", "pdf", "--paper", "b5"], "no paper 'B5'; choose from A4"),
        (["--format", "pdf", "--scale", "1:0"], "scale 0 is out of range"),
        (["--format", "csv,pdf", "--scale", "1:5"], "does not fit on A0; give --scale 20"),
        (["--format", "nav2", "--resolution", "5"], "give 0.005 to 0.5 metres"),
        (["--format", "rmf", "--robot-radius", "22"], "give 0.05 to 2 metres"),
    ],
)
def test_a_mistake_gets_one_line_and_no_files(tmp_path, capsys, arguments, cause):
    assert export(tmp_path, *arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_storey_that_is_gone_takes_our_files_with_it_and_leaves_the_users(tmp_path, capsys):
    out = tmp_path / "out"
    export(tmp_path, "-f", "nav2,svg")
    (out / "level_1.yaml").write_text("changed")
    (out / "level_1.txt").write_text("mine")
    (out / "level_0.yaml").write_text("tuned")
    assert export(tmp_path, "-f", "nav2", plan=Plan("map", small_office().levels[:1])) == 0
    assert {file.name for file in out.glob("level_1*")} == {"level_1.yaml", "level_1.txt"}
    (kept,) = out.glob("level_0.*.yaml")
    assert (kept.read_text(), (out / "level_0.svg").exists()) == ("tuned", True)
    assert kept.name in capsys.readouterr().err


@pytest.mark.parametrize("name", ["rmf", "nav2", "pdf"])
def test_a_stray_vertex_gets_one_line(tmp_path, capsys, name):
    level = small_office().levels[0]
    room = replace(level.rooms[0], outline=shapely.Polygon([(0, 0), (1e9, 0), (0, 3)]))
    assert export(tmp_path, "-f", name, plan=Plan("map", (replace(level, spaces=(room,)),))) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "level 0 spans more than 10,000 m" in line


def test_an_empty_plan_is_not_exported(tmp_path, capsys):
    assert export(tmp_path, "--format", "nav2", plan=Plan("map")) == 1
    assert "no walls or spaces" in capsys.readouterr().err


def test_a_missing_library_is_named(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ezdxf", None)
    monkeypatch.delitem(sys.modules, "comnsense_ros.export.formats.dxf", raising=False)
    assert export(tmp_path, "--format", "dxf") == 1
    assert "pip install ezdxf" in capsys.readouterr().err
