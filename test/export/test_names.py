import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import ezdxf
import ifcopenshell
import pypdf
import pytest
import trimesh
import yaml
from shapely import MultiPolygon, box
from support.small_office import small_office

from comnsense_ros.core.model.plan import Fixture
from comnsense_ros.export.drawing.floor import floor_sheets
from comnsense_ros.export.drawing.paper import screen_view
from comnsense_ros.export.formats import export_plan
from comnsense_ros.export.formats.options import Georeference
from comnsense_ros.export.plan_json import plan_from_json, plan_to_json

NAMES = ["会议室 Кухня", "می\u200cز", "<b>&'\"$x$: #{a}\\"]


def with_room(plan, index=0, **changes):
    ground = plan.levels[0]
    spaces = list(ground.spaces)
    spaces[index] = replace(spaces[index], **changes)
    return replace(plan, levels=(replace(ground, spaces=tuple(spaces)), *plan.levels[1:]))


def exported(plan, name, folder):
    return export_plan(plan, name, folder, Georeference(48, 9, 0) if name == "geojson" else None)[0]


def texts_of(plan):
    return [text.text for text in floor_sheets(plan, screen_view(plan), notes=True)[0].texts]


def guids(plan, folder):
    model = ifcopenshell.open(exported(plan, "ifc", folder))
    lasting = (one for one in model.by_type("IfcRoot") if not one.is_a("IfcRelSpaceBoundary"))
    return {one.GlobalId: (one.is_a(), one.Name) for one in lasting}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_in_every_format(name, tmp_path):
    plan = replace(with_room(small_office(), name=name), project=name)

    def file(form):
        return exported(plan, form, tmp_path)

    assert plan_from_json(plan_to_json(plan)) == plan
    assert [node.text for node in ElementTree.parse(file("svg")).iter()].count(name) == 2
    assert [one.dxf.text for one in ezdxf.readfile(file("dxf")).query("TEXT")].count(name) == 2
    outline = ezdxf.readfile(file("dxf")).query('LWPOLYLINE[layer=="ROOMS"]')[0]
    assert outline.get_xdata("COMNSENSE") == [(1000, "room_1")]
    model = ifcopenshell.open(file("ifc"))
    assert model.by_type("IfcSpace")[0].LongName == model.by_type("IfcProject")[0].Name == name
    assert next(csv.DictReader(file("csv").read_text("utf-8-sig").splitlines()))["name"] == name
    assert json.loads(file("geojson").read_text())["features"][0]["properties"]["name"] == name
    assert f"level_0 room_1 {name}" in trimesh.load(file("glb")).graph.nodes
    vertices = yaml.safe_load(file("rmf").read_bytes())["levels"]["L0"]["vertices"]
    assert [v[4] for v in vertices if v[3] == "room_1"] == [{"description": [1, name]}]


def test_a_pdf_keeps_a_name_and_names_the_characters_that_no_font_has(
    tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    file = exported(with_room(small_office(), name="Кухня 室"), "pdf", tmp_path)
    assert "Кухня" in pypdf.PdfReader(file).pages[0].extract_text()
    assert [message.split(",")[0] for message in caplog.messages] == ["no installed font has 室"]


def test_ifc_guids_follow_the_ids_and_differ_between_surveys(tmp_path):
    plan = replace(small_office(), survey_id="one")
    first = guids(plan, tmp_path)
    assert guids(with_room(plan, name="Lab", outline=box(0, 2.2, 3.5, 7.2)), tmp_path) == first
    ground = replace(plan.levels[0], spaces=plan.levels[0].spaces[::-1])
    assert guids(replace(plan, levels=(ground, plan.levels[1])), tmp_path) == first
    assert not first.keys() & guids(replace(plan, survey_id="two"), tmp_path).keys()


def test_doubtful_figures_are_marked(tmp_path):
    sure = with_room(small_office(), area_tolerance=0.3)
    assert {"20.0 m²", "4.00 \u00d7 5.00", "12.40"} <= set(texts_of(sure))
    of_the_inferred_room = {"~20 m²", "~4.0 \u00d7 ~5.0", "~4.0", "~5.0"}
    assert {text for text in texts_of(sure) if text.startswith("~")} <= of_the_inferred_room

    ground = with_room(sure, area_tolerance=2.0).levels[0]
    walls = tuple(replace(wall, tolerance=0.09) for wall in ground.walls)
    doubtful = replace(sure, levels=(replace(ground, walls=walls),))
    for text in ("~20 m²", "~4.0 \u00d7 ~5.0", "~4.0", "~12.4"):
        assert texts_of(doubtful).count(text) > texts_of(sure).count(text)
    drawing = ezdxf.readfile(exported(doubtful, "dxf", tmp_path))
    assert "~12.4" in [one.dxf.text for one in drawing.query("DIMENSION")]


def test_the_title_block_has_the_project_and_the_dates():
    plan = replace(small_office(), project="Town hall", surveyed=("2025-01-02", "2025-07-01"))
    assert {"Town hall", "Surveyed 2025-01-02 to 2025-07-01"} <= set(texts_of(plan))
    assert "Surveyed 2025-01-02" in texts_of(replace(plan, surveyed=("2025-01-02",) * 2))


def test_the_dxf_has_the_evidence_under_the_plan(tmp_path):
    plan = small_office()
    ground = replace(
        plan.levels[0],
        seen_floor=MultiPolygon([box(0, 0, 9, 2) - box(1, 1, 1.5, 1.5)]),
        fixtures=(Fixture("obstacle_1", "obstacle", box(1, 1, 1.5, 1.5)),),
    )
    drawing = ezdxf.readfile(exported(replace(plan, levels=(ground,)), "dxf", tmp_path))
    floor, obstacle, *_ = drawing.modelspace()
    assert (floor.dxf.layer, len(floor.paths)) == ("SEEN_FLOOR", 2)
    assert (obstacle.dxf.layer, obstacle.dxftype()) == ("OBSTACLES", "HATCH")
