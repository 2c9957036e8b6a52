import pytest

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.grammar import ReferenceLine, Rule
from comnsense_ros.grammar.building_file import MAX_RULES, dump_building, load_building
from comnsense_ros.grammar.chain import MarkovChain

FILE = """format_version: 1
rules:
  office: {width: 3.0, prior: 6}
  no: {width: 4.8, prior: 3}
units:
  suite: {rooms: [no, office, 2.5], prior: 1}
transitions:
  office: {office: 0.5}
reference_lines:
  - {start: [0, 1], end: [30, 1], depth: 4.5, level: 1}
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "building.yaml").write_bytes(text.encode())
        return load_building(tmp_path / "building.yaml")

    return load


def test_a_file_gives_its_rules_units_and_lines(load):
    building = load(FILE)
    assert building.grammar.rules[1:] == (Rule("no", (4.8,), 3), Rule("suite", (4.8, 3.0, 2.5), 1))
    assert building.reference_lines == (ReferenceLine((0, 1), (30, 1), 4.5, 1),)


def test_what_a_row_of_transitions_leaves_follows_the_priors(load):
    transitions = MarkovChain.of(load(FILE).grammar).transitions
    assert transitions[:2].ravel() == pytest.approx([0.8, 0.15, 0.05, 0.6, 0.3, 0.1])


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load("\ufeff" + FILE.replace("\n", "\r\n")) == load(FILE)


def test_a_written_file_reads_back(load):
    for building in (load(FILE), load_building()):
        assert load(dump_building(building)) == building


def test_lines_alone_come_with_the_generic_grammar(load):
    building = load(FILE[FILE.index("reference_lines") :])
    assert (building.grammar, len(building.reference_lines)) == (load_building().grammar, 1)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("transitions", "transitons", "line 7.*did you mean transitions"),
        ("width: 3.0", "widht: 3.0", "line 3: rules.office.*did you mean width"),
        ("width: 3.0", "width: 300", "line 3: rules.office.width.*outside 0.5 to 60"),
        ("width: 3.0", "width: 3 m", "line 3: rules.office.width.*no unit"),
        ("width: 4.8", "width: 4,8", "line 4: rules.no"),
        (", prior: 6", "", "line 3: rules.office.*prior is missing"),
        ("prior: 6", "prior: 0", "line 3: rules.office.prior"),
        ("no, office", "no, ofice", r"line 6: units.suite.rooms\[1\].*did you mean office"),
        ("[no, office, 2.5]", "[no]", "line 6.*2 to 8 rooms"),
        ("suite:", "office:", "line 6.*has this name already"),
        ("{office: 0.5}", "{ofice: 0.5}", "line 8: transitions.office.*did you mean office"),
        ("{office: 0.5}", "{office: 0.5, no: 0.7}", "line 8.*add up to 1.2"),
        ("[30, 1]", "[0, 1]", "line 10.*0 m apart"),
        ("[30, 1]", "[30,5, 1,5]", r"line 10.*\[x, y\]"),
        ("version: 1", "version: 2\nwings: 3", "line 1: format_version.*newer"),
        (FILE, "", "no rules"),
    ],
)
def test_a_fault_is_named_with_its_key_and_line(load, right, wrong, message):
    with pytest.raises(SettingsError, match=f"building.yaml.*{message}"):
        load(FILE.replace(right, wrong))


def test_rules_are_limited(load):
    rules = [f"  r{i}: {{width: 3, prior: 1}}\n" for i in range(MAX_RULES + 1)]
    assert len(load("rules:\n" + "".join(rules[1:])).grammar.rules) == MAX_RULES
    with pytest.raises(SettingsError, match=f"limit of {MAX_RULES}"):
        load("rules:\n" + "".join(rules))
