import pytest
from support.offices import office_row

from comnsense_ros.cli.main import main
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.grammar.building_file import load_building

FLOOR = office_row([2.7, 2.7, 2.7, 4.1])


@pytest.fixture(autouse=True)
def plans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan.json").write_text(plan_to_json(Plan("map", (FLOOR,))))
    (tmp_path / "rooms.json").write_text(plan_to_json(Plan("map", (Level(0, 0.0, FLOOR.rooms),))))


def test_learn_writes_a_building_file(tmp_path):
    assert main(["grammar", "learn", "plan.json", ".", "-o", "floor.yaml"]) == 0
    building = load_building(tmp_path / "floor.yaml")
    assert [rule.widths for rule in building.grammar.rules] == [(2.7,), (4.1,)]
    assert building.reference_lines == ()


def test_learn_adds_the_lines_on_request(tmp_path):
    assert main(["grammar", "learn", "plan.json", "--lines", "-o", "floor.yaml"]) == 0
    (line,) = load_building(tmp_path / "floor.yaml").reference_lines
    assert (line.start, line.end, line.depth) == ((0.05, 0), (12.15, 0), 5)


@pytest.mark.parametrize(("source", "rule"), [([], "small_office"), (["plan.json"], "room_270")])
def test_show_prints_and_draws(tmp_path, capsys, source, rule):
    assert main(["grammar", "show", *source, "-o", "grammar.svg"]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith(rule)
    assert rule in (tmp_path / "grammar.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learn", "rooms.json"], "rooms.json: no measured room lies along a hallway"),
        (["learn", "plan.json", "-o", "plan.json"], "a building file is YAML"),
        (["learn", "plan.json", "plan.json", "--lines"], "give one plan"),
        (["show", "absent.yaml"], "absent.yaml: cannot be read"),
    ],
)
def test_a_fault_is_one_line(capsys, arguments, message):
    assert main(["grammar", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
