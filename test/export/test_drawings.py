import json
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pypdf
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.closed_flat import closed_flat, with_ground
from support.furnished_office import furnished_office
from support.small_office import GRAMMAR, renamed, small_office, small_survey

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level, Plan, Query, Space, Wall
from comnsense_ros.export.drawing import styles
from comnsense_ros.export.drawing.dimensions import dimensions_of
from comnsense_ros.export.drawing.floor import floor_sheets, marked_places
from comnsense_ros.export.drawing.labels import labels_of
from comnsense_ros.export.drawing.paper import paper_view, screen_view
from comnsense_ros.export.drawing.schedules import schedule_sheets
from comnsense_ros.export.formats import export_plan
from comnsense_ros.export.grammar_picture import followers_text, write_grammar_picture
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.export.results import write_results

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = "<b>$x^$</b> & co"


def survey_sheets(plan):
    return floor_sheets(plan, screen_view(plan, marked_places(plan)), notes=True)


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
    paths = export_plan(renamed(small_office(), MARKUP + "\0"), "svg", tmp_path, scale=50)
    ground, upstairs = (set(svg_texts(path)) for path in paths)
    assert ground >= {MARKUP + " ", "20.0 m²", "12.40", "7.20", "inferred, 72%", "2.5 m"}
    assert ground >= {"1:50 at full size", "Inferred space: not measured", "Inferred wall"}
    assert "Room 4" in upstairs - ground
    assert "Inferred wall" not in upstairs


@settings(max_examples=20)
@given(st.builds(Pose2, st.floats(-5e5, 5e5), st.floats(-5e6, 5e6), st.floats(-3.2, 3.2)))
def test_a_building_at_any_angle_is_drawn_upright_and_to_scale(pose):
    sheet, _ = survey_sheets(small_office(pose))
    (hallway,) = next(shape.lines for shape in sheet.shapes if shape.style == styles.HALLWAY)
    assert np.ptp(hallway, axis=0) == pytest.approx([248, 40], abs=0.05)
    assert {"12.40", "7.20", "4.00", "5.00"} <= {text.text for text in sheet.texts}
    assert all(-0.8 < text.angle < 1.7 for text in sheet.texts)


def one_room(size):
    return Plan("map", (Level(0, 0, (Space("room_1", "room", shapely.box(0, 0, *size)),)),))


@given(st.floats(2, 3000), st.floats(0.1, 1))
def test_the_plan_fills_its_sheet_and_stays_on_it(length, shape):
    plan = one_room((length, length * shape))
    view = paper_view(plan)
    (sheet,) = floor_sheets(plan, view)
    marks = np.concatenate([line for shape in sheet.shapes for line in shape.lines])
    assert marks.min() > 5 and np.all(marks < (sheet.width - 5, sheet.height - 5))
    assert f"1:{view.scale} at full size" in {text.text for text in sheet.texts}
    drawn = np.ptp(view([(0, 0), (length, length * shape)]), axis=0)
    assert (drawn / (sheet.width - 64, sheet.height - 106)).max() >= 0.5


@pytest.mark.parametrize(
    ("asked", "width", "scale"),
    [
        ({}, 420, 40),
        ({"paper": "A2"}, 594, 25),
        ({"scale": 50}, 420, 50),
        ({"scale": 100, "paper": "A1"}, 841, 100),
    ],
)
def test_the_pdf_takes_a_scale_and_a_paper(tmp_path, asked, width, scale):
    (path,) = export_plan(closed_flat(), "pdf", tmp_path, **asked)
    page = pypdf.PdfReader(path).pages[0]
    assert float(page.mediabox.width) * 25.4 / 72 == pytest.approx(width)
    assert f"1:{scale}atfullsize" in page.extract_text().replace(" ", "")


def test_a_scale_that_does_not_fit_is_refused():
    with pytest.raises(SettingsError, match="at 1:50 the plan does not fit on A4; give --scale 75"):
        paper_view(closed_flat(), 50, "A4")


def test_a_tiny_inferred_room_still_says_so():
    level = Level(0, 0, (Space("room_1", "room", shapely.box(0, 0, 0.5, 0.6), "inferred", 0.5),))
    (label,) = labels_of(level, [], paper_view(Plan("map", (level,)), 100))
    assert [line.text for line in label] == ["Room 1", "inferred, 50%"]


def test_a_scan_request_covers_no_label():
    query = Query("query_1", shapely.box(0, 0, 1, 1), "Look.", (2, 4.55), 1)
    (sheet,) = survey_sheets(with_ground(closed_flat(), queries=(query,)))
    places = {text.text: text.at for text in reversed(sheet.texts)}
    for line in ("Room 1", "3.95 \u00d7 4.90", "19.4 m²"):
        assert np.linalg.norm(np.subtract(places[line], places["1"])) > 4


def test_every_space_has_its_size_and_a_crooked_one_its_sides():
    ground, upstairs = (
        {one.text for one in sheet.texts} for sheet in survey_sheets(small_office())
    )
    assert ground >= {"4.00 \u00d7 5.00", "~4.0 \u00d7 ~5.0", "2.00 \u00d7 12.40"}
    assert upstairs >= {"max 7.20 \u00d7 8.00", "8.00", "3.00", "4.00", "4.20", "7.20"}


def test_no_dimension_ends_on_a_stray_wall_or_in_a_niche():
    plan = closed_flat()
    (level,) = plan.levels
    first, *others = level.spaces
    first = replace(first, outline=first.outline | shapely.box(-1.5, 4, 0, 4.3))
    stray = Wall((11, 9), (11.3, 9.2), "wall_99")
    plan = with_ground(plan, walls=(*level.walls, stray), spaces=(first, *others))
    dimensions = dimensions_of(plan.levels[0], screen_view(plan))
    assert {"9.00", "7.00", "4.95", "4.90"} <= {one.text for one in dimensions}
    feet = shapely.multipoints(np.concatenate([one.feet for one in dimensions]))
    assert shapely.box(0, 0, 9, 7).buffer(1e-6).contains(feet)


def test_an_inferred_wall_is_a_hatched_solid_with_the_outline_of_the_others():
    (sheet,) = survey_sheets(closed_flat())
    shapes = {shape.style: shape.lines for shape in reversed(sheet.shapes)}
    (ring,) = shapes[styles.INFERRED_WALL]
    assert (
        shapely.Polygon(ring).buffer(1e-6).contains(shapely.MultiLineString(shapes[styles.HATCH]))
    )
    assert len(shapes[styles.HATCH]) > 50
    assert replace(styles.INFERRED_WALL, fill=styles.WALL.fill) == styles.WALL
    assert len(shapes[styles.OPENING]) == 1


@pytest.mark.parametrize("notes", [False, True])
def test_obstacles_and_scan_requests_are_drawn_only_if_asked_for(tmp_path, notes):
    (path,) = export_plan(furnished_office(), "pdf", tmp_path, notes=notes)
    text = pypdf.PdfReader(path).pages[0].extract_text().replace(" ", "")
    assert ("Obstacle" in text, "Scanherenext" in text) == (notes, notes)


@pytest.mark.parametrize(("heading", "towards"), [(90, (0, 1)), (0, (1, 0)), (180, (-1, 0))])
def test_a_located_plan_has_a_north_arrow(heading, towards):
    plan = replace(
        closed_flat(Pose2(yaw=0.3)), location=Georeference(48, 8, heading + np.degrees(0.3))
    )
    (sheet,) = survey_sheets(plan)
    (letter,) = (text for text in sheet.texts if text.text == "N")
    tip, *_ = sheet.shapes[-1].lines[0]
    assert (letter.at - tip) / np.linalg.norm(letter.at - tip) == pytest.approx(towards, abs=1e-3)


def test_pdf_has_a_page_for_each_storey_and_then_the_schedules(tmp_path):
    (path,) = export_plan(renamed(small_office(), MARKUP), "pdf", tmp_path)
    ground, upstairs, tables = (
        one.extract_text().replace(" ", "") for one in pypdf.PdfReader(path).pages
    )
    assert "$x^$" in ground and "D2" in ground
    assert "Room4" in upstairs
    assert "Room24.00\u00d75.0019.8m²\u2013D2measured" in tables
    assert "D2Hallway1andRoom20.90\u2013singlemeasured" in tables
    assert "Totalmeasuredspaces64.6m²" in tables


def test_a_long_schedule_runs_on_and_loses_no_row():
    spaces = (Space(f"room_{k}", "room", shapely.box(k, 0, k + 1, 3)) for k in range(120, 0, -1))
    sheets = schedule_sheets(Plan("map", (Level(0, 0, tuple(spaces)),)))
    texts = [text for sheet in sheets for text in sheet.texts]
    assert [one.text for one in texts if one.text.removeprefix("Room ").isdigit()] == [
        f"Room {k}" for k in range(1, 121)
    ]
    assert [one.text for one in texts].count("Room schedule, level 0") == len(sheets) == 3
    assert min(one.at[1] for one in texts) > 10


def test_png_shows_the_inferred_room_in_its_own_colour_and_to_scale(tmp_path):
    areas = []
    for path in export_plan(small_office(), "png", tmp_path, scale=50):
        image = Image.open(path)
        pixels = np.all(np.asarray(image)[..., :3] == (0xFF, 0xF6, 0xEA), axis=2).sum()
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
