import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pypdf
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.small_office import GRAMMAR, renamed, small_office, small_survey

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level, Plan, Space, Wall
from comnsense_ros.export.drawing import styles
from comnsense_ros.export.drawing.floor import floor_sheets
from comnsense_ros.export.drawing.labels import labels_of
from comnsense_ros.export.formats import export_plan
from comnsense_ros.export.grammar_picture import followers_text, write_grammar_picture
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.export.results import write_results

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = "<b>$x^$</b> & co"


def svg_texts(path):
    root = ElementTree.parse(path).getroot()
    assert {node.tag.removeprefix(SVG) for node in root.iter()} <= {
        *("svg", "title", "rect", "g", "path", "text")
    }
    return [node.text for node in root.iter(f"{SVG}text")]


def test_the_results_folder(tmp_path):
    write_results(small_survey(), "plan: {}\n", tmp_path)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        *("plan.json", "changes.json", "plan.svg", "report.html", "run.json", "settings.yaml")
    }
    assert read_plan(tmp_path) == small_office()
    wanted = {"name": "walker", "frames": 300, "frames_dropped": 2, "points": 3_600_000}
    wanted |= {"points_examined": 90_000, "bytes_up": 4000, "bytes_down": 900, "cpu_s": 0.4}
    assert json.loads((tmp_path / "run.json").read_text())["devices"][0].items() >= wanted.items()
    texts = set(svg_texts(tmp_path / "plan.svg"))
    assert texts >= {"Floor plan, level 0", "Floor plan, level 1", "Scan here next"}


@pytest.mark.parametrize(("height", "plane"), [(2.6, "Floor"), (0.0, "Drawn")])
def test_a_lasers_plane_is_not_called_the_floor(tmp_path, height, plane):
    level = Level(0, 0.2, walls=(Wall((0, 0), (4, 0), "wall_1", height=height),))
    (path,) = export_plan(Plan("odom", (level,)), "svg", tmp_path)
    assert f"{plane} at z = 0.20 m in frame odom" in svg_texts(path)


def test_results_need_no_plotting_library(tmp_path):
    script = (
        "import sys, comnsense_ros.export.results;"
        "print(sorted({'matplotlib', 'scipy', 'PIL'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("levels", [(), (Level(0, 0),)])
def test_an_empty_plan_is_drawn_as_empty(tmp_path, levels):
    write_results(Outcome(Plan("map", levels)), "", tmp_path)
    assert "Measured: 0 rooms, 0 hallways, 0.0 m²" in svg_texts(tmp_path / "plan.svg")


def test_svg_has_names_areas_dimensions_scale_and_legend(tmp_path):
    paths = export_plan(renamed(small_office(), MARKUP + "\0"), "svg", tmp_path)
    ground, upstairs = (set(svg_texts(path)) for path in paths)
    assert ground >= {MARKUP + " ", "20.0 m²", "12.40", "7.20", "inferred, 72%", "2.5 m"}
    assert ground >= {"1:50 at full size", "Inferred space: not measured", "Inferred wall"}
    assert "Room 4" in upstairs - ground
    assert "Inferred wall" not in upstairs


@settings(max_examples=20)
@given(st.builds(Pose2, st.floats(-5e5, 5e5), st.floats(-5e6, 5e6), st.floats(-3.2, 3.2)))
def test_a_building_at_any_angle_is_drawn_upright_and_to_scale(pose):
    sheet, _ = floor_sheets(small_office(pose))
    (hallway,) = next(shape.lines for shape in sheet.shapes if shape.style == styles.HALLWAY)
    assert np.ptp(hallway, axis=0) == pytest.approx([248, 40], abs=0.01)
    assert {"12.40", "7.20", "4.00", "5.00"} <= {text.text for text in sheet.texts}
    assert all(-0.8 < text.angle < 1.7 for text in sheet.texts)


@pytest.mark.parametrize(
    ("size", "scale"), [((2, 3), 50), ((60, 15), 100), ((400, 90), 200), ((3000, 50), 1000)]
)
def test_everything_stays_on_the_sheet(size, scale):
    plan = Plan("map", (Level(0, 0, (Space("room_1", "room", shapely.box(0, 0, *size)),)),))
    (sheet,) = floor_sheets(plan, on_paper=True)
    marks = np.concatenate([line for shape in sheet.shapes for line in shape.lines])
    assert marks.min() > 5 and np.all(marks < (sheet.width - 5, sheet.height - 5))
    assert f"1:{scale} at full size" in {text.text for text in sheet.texts}
    assert max(sheet.width, sheet.height) < 5080


def test_a_tiny_inferred_room_still_says_so():
    space = Space("room_1", "room", shapely.box(0, 0, 0.5, 0.6), "inferred", 0.5)
    (label,) = labels_of(Level(0, 0, (space,)), [], 0.36, 0)
    assert [line.text for line in label] == ["Room 1", "inferred, 50%"]


def test_pdf_has_a_page_of_iso_paper_for_each_storey(tmp_path):
    (path,) = export_plan(renamed(small_office(), MARKUP), "pdf", tmp_path)
    ground, upstairs = pypdf.PdfReader(path).pages
    assert np.multiply(ground.mediabox[2:], 25.4 / 72) == pytest.approx([420, 297])
    assert "$x^$" in ground.extract_text().replace(" ", "")
    assert "Room4" in upstairs.extract_text().replace(" ", "")


def test_png_shows_the_inferred_room_in_its_own_colour_and_to_scale(tmp_path):
    areas = []
    for path in export_plan(small_office(), "png", tmp_path):
        image = Image.open(path)
        pixels = np.all(np.asarray(image)[..., :3] == (0xFF, 0xF1, 0xDF), axis=2).sum()
        areas.append(pixels * (50 * 0.0254 / image.info["dpi"][0]) ** 2)
    assert areas == pytest.approx([20, 0], abs=1)


def test_the_grammar_picture(tmp_path):
    grammar = Grammar((*GRAMMAR.rules, Rule(MARKUP, (9.0,), 0.0)), GRAMMAR.transitions)
    write_grammar_picture(grammar, tmp_path / "rules.svg")
    texts = set(svg_texts(tmp_path / "rules.svg"))
    assert texts >= {MARKUP, "2.40", "3.60", "75%", "office 80%, pair 20%"}
    write_grammar_picture(grammar, tmp_path / "rules.PNG")
    assert Image.open(tmp_path / "rules.PNG").format == "PNG"
    with pytest.raises(SettingsError, match=r"\.svg, \.png or \.pdf"):
        write_grammar_picture(grammar, tmp_path / "rules.doc")


def test_what_a_row_of_transitions_leaves_over_follows_the_priors():
    grammar = Grammar(GRAMMAR.rules, {"office": {"pair": 0.6}})
    assert followers_text(grammar, grammar.rules[0]) == "pair 70%, office 30%"
