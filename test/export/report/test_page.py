"""report.html in headless Chromium, as a user would handle it."""

from dataclasses import replace

import pytest
from shapely import LineString, MultiPolygon, Point, box
from support.browser import (
    DESKTOP,
    PHONE,
    PHONE_ON_ITS_SIDE,
    TAG,
    chromium,
    details,
    labels,
    on_screen,
    settle,
    text_of,
    touch,
)
from support.small_office import renamed, small_survey

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Fixture, Passage, Plan, Query, Station, Window, Zone
from comnsense_ros.core.model.review import Change, Check, Correction
from comnsense_ros.export import parts
from comnsense_ros.export.report.data import json_parts, report_data
from comnsense_ros.export.report.page import report_html

DAY = 86_400


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_report(browser, tmp_path):
    """Afterwards checks that the page raised no error and asked for nothing but itself."""
    path = tmp_path / "report.html"

    def open_report(outcome=None, screen=DESKTOP):
        path.write_text(report_html(outcome or small_survey(), traces=True), encoding="utf-8")
        return browser.open(path.as_uri(), screen)

    yield open_report
    assert browser.errors + browser.messages == []
    assert all(address.endswith("/report.html") for address in browser.requests)


def reviewed_survey():
    """The small survey, with all that evidence, later visits and a person add to it."""
    survey = small_survey()
    ground, upstairs = survey.plan.levels
    first, second, *others = ground.spaces
    ground = replace(
        ground,
        spaces=(
            replace(first, name="Büro", area_tolerance=0.31, ceiling_height=2.7, edited=True),
            replace(second, area_tolerance=3.0),
            *others,
        ),
        walls=(replace(ground.walls[0], tolerance=0.024), *ground.walls[1:]),
        doors=(replace(ground.doors[0], confidence=0.8, head=2.1), *ground.doors[1:]),
        windows=(Window((3, 7.2), (1, 7.2), "window_1", sill=0.9, head=2.2),),
        fixtures=(
            Fixture("column_1", "column", box(6, 4.5, 6.4, 4.9)),
            Fixture("stairs_1", "stairs", box(6.5, 0.3, 9, 1.3), leads_to=1),
            Fixture("obstacle_1", "obstacle", box(2.5, 5.5, 3.5, 6.5)),
        ),
        seen_floor=MultiPolygon([box(0, 0, 12.4, 2), box(0.5, 2.2, 4, 5)]),
    )
    grammar = replace(survey.plan.grammar, counts={"office": 2})
    plan = replace(survey.plan, levels=(ground, upstairs), grammar=grammar, project="Annex")
    return replace(
        survey,
        plan=replace(plan, surveyed=("2024-01-05", "2024-07-03")),
        checks=(Check(0, box(4.3, 3, 4.6, 4), "Floor was seen through this wall.", "wall_5"),),
        changes=(Change("wall", "removed", 0, LineString([(7, 2.2), (7, 7.2)]), 0, 180 * DAY),),
        corrections=(
            Correction(1, "remove wall_9", 1, Point(2, 2), "it is gone", "remove", ("wall_9",)),
            Correction(2, "name room_1 Büro", 0, Point(2, 4), None, "name", ("room_1", "Büro")),
            Correction(3, "project Annex", action="project", arguments=("Annex",)),
        ),
    )


def shown(page, selector):
    laid_out = "nodes => nodes.filter(node => node.getBoundingClientRect().left).length"
    return page.eval_on_selector_all(f"#floor {selector}", laid_out)


def rows(page, section):
    return [" ".join(row.split()) for row in page.locator(f"#{section} li").all_inner_texts()]


def test_a_click_tells_size_witnesses_and_sureness(open_report):
    page = open_report(reviewed_survey())
    for point, wanted in {
        (1, 6): ["Büro measured edited", "20.0 m² ± 0.3 m²", "4.00 \u00d7 5.00 m", "seen 90%"],
        (1, 5): ["walker (1 scan)", "Ceiling 2.70 m", "Id room_1"],
        (5, 6): ["Room 2", "~20 m² ± 3.0 m²"],
        (4.1, 5): ["Wall 5", "Thickness 0.20 m", "Confidence 100%", "walker (1 scan), robot"],
        (3, -0.05): ["Wall 1", "Position ± 0.02 m"],
        (12.45, 1): ["Wall 2", "one face seen", "Confidence 30%", "go closer"],
        (10, 6): ["Room 3 inferred", "~20 m²", "Probability 72%"],
        (10.45, 2.05): ["Door 3", "Width 0.90 m", "Hallway 1 and Room 3", "closed"],
        (1.45, 2.1): ["Door 1", "Hallway 1 and Büro", "Head 2.10 m", "Confidence 80%"],
        (2, 7.2): ["Window 1", "Width 2.00 m", "Sill 0.90 m", "Head 2.20 m"],
        (6.2, 4.7): ["Column 1", "0.40 \u00d7 0.40 m"],
        (8, 0.8): ["Stairs 1", "Leads to Level 1"],
        (3, 6): ["Büro"],
        (3, 6.1): ["Obstacle 1"],
        (10.4, 1): ["Scan request 1", "Room 3", "Nobody went in.", "x 10.4 m, y 1.0 m"],
    }.items():
        page.mouse.click(*on_screen(page, *point))
        assert [text for text in wanted if text not in details(page)] == []

    assert "4 kB sent for 7.2 MB sensed" in page.inner_text("#devices")
    assert "1,800\u00d7 less" in page.inner_text("#devices")
    assert rows(page, "queries") == ["1 Room 3: Nobody went in."]
    assert rows(page, "grammar") == [
        "4.20 m Measured 2 times, and expected of 75% of unseen rooms. "
        "Likely next door: 4.20 m 80%, 2.40 + 3.60 m 20%."
    ]
    assert page.title() == "Annex" and "2024-01-05 to 2024-07-03" in page.inner_text("header")


def test_checks_changes_and_corrections_lead_to_their_places(open_report):
    page = open_report(reviewed_survey())
    assert rows(page, "changes") == ["Room 2: Wall removed between 1970-01-01 and 1970-06-30."]
    assert rows(page, "checks") == ["1 Room 2: Floor was seen through this wall."]
    page.click("#checks li button")
    page.click("#details >> text=Pick Wall 5")
    assert details(page).startswith("Wall 5")
    assert page.locator("#undo:visible, #details input").count() == 0

    assert rows(page, "corrections") == [
        "1 Removed Wall 9 Not applied: it is gone",
        "3 Named the project “Annex”",
        "2 Named Room 1 “Büro”",
    ]
    page.click("#corrections >> text=Named the project")
    page.click("#corrections >> text=Removed Wall 9")
    assert labels(page) == ["Room 4"] and page.input_value("#level") == "1"

    page.select_option("#level", "0")
    for target, is_dashed in (("#queries li", True), ("text=Room 3", True), ("text=Büro", False)):
        page.click(f"#lists >> {target}" if "#" in target else f"#spaces >> {target}")
        dashes = page.eval_on_selector(".picked path", "n => getComputedStyle(n).strokeDasharray")
        assert (dashes != "none") == is_dashed


def test_spaces_are_searched_sorted_and_rounded_once(open_report):
    survey = reviewed_survey()
    ground, upstairs = survey.plan.levels
    # 13.349 is 13.35 to two decimals, which rounds up.
    spaces = (replace(ground.spaces[0], outline=box(0, 2.2, 4, 2.2 + 13.349 / 4)),)
    levels = (replace(ground, spaces=spaces + ground.spaces[1:]), upstairs)
    page = open_report(replace(survey, plan=replace(survey.plan, levels=levels)))
    by_name = ["Büro 13.3 m²", "Hallway 1 24.8 m²", "Room 2 ~20 m²", "Room 3 inferred, ~20 m²"]
    assert rows(page, "spaces") == by_name
    page.select_option("#order", "largest")
    assert rows(page, "spaces") == [by_name[i] for i in (1, 3, 2, 0)]

    page.dblclick("#spaces >> text=Büro")
    assert details(page).startswith("Büro") and "13.3 m²" in details(page)
    for wanted, found in (("BURO", by_name[0]), ("room_4", "Room 4 Level 1, 40.8 m²")):
        page.fill("#search", wanted)
        assert rows(page, "spaces") == [found]
    page.click("#spaces li button")
    assert labels(page) == ["Room 4"]


def test_layers_replay_and_storeys(open_report):
    page = open_report(reviewed_survey())
    for box_ in page.locator("#layers input").all():
        for wanted in (False, True):
            box_.set_checked(wanted)
            assert bool(shown(page, f".{box_.get_attribute('name')} path[d^=M]")) == wanted
    assert shown(page, ".evidence .seen-floor") == shown(page, ".evidence .obstacle") == 1
    # The robot's own frame is turned, and its hypothesis still lies along the partition.
    assert page.get_attribute(".hypotheses path:nth-child(3)", "d") == "M8.3 -2.2 8.3 -7.2"

    page.focus("#step")
    grown = []
    for key in ("Home", *["ArrowRight"] * 3):
        page.keyboard.press(key)
        grown.append((", ".join(labels(page)), shown(page, ".traces path")))
    assert grown == [
        ("", 0),
        ("Hallway 1", 1),
        ("Büro, Hallway 1", 2),
        ("Büro, Hallway 1, Room 2, Room 3", 3),
    ]
    page.select_option("#level", label="Level 1")
    page.click("#play")
    page.wait_for_selector("#play:text('Replay')")
    assert (page.inner_text("#step-text"), labels(page)) == ("All 1 scan", ["Room 4"])


def test_controls_agree_with_the_drawing_after_going_back(open_report):
    page = open_report()
    page.select_option("#level", label="Level 1")
    page.uncheck("[name=traces]")
    page.goto("about:blank")
    page.go_back()
    settle(page)
    assert ("Room 4" in labels(page)) == (page.input_value("#level") == "1")
    assert bool(shown(page, ".traces path")) == page.is_checked("[name=traces]")


def test_mouse_and_keyboard(open_report):
    page = open_report()
    x, y = on_screen(page, 2, 5)
    width = on_screen(page, 3, 5)[0] - x
    page.mouse.move(x, y)
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => !page.viewport.fitted")
    assert on_screen(page, 2, 5) == pytest.approx([x, y], abs=1.5)
    assert on_screen(page, 3, 5)[0] - x > 1.5 * width
    page.mouse.down()
    page.mouse.move(x + 50, y + 30)
    page.mouse.up()
    assert on_screen(page, 2, 5) == pytest.approx([x + 50, y + 30], abs=1.5)
    assert "Pick a room" in details(page)

    page.reload()
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert on_screen(page, 2, 5) == pytest.approx([x - 60, y], abs=0.5)
    page.keyboard.press("+")
    assert on_screen(page, 3, 5)[0] - on_screen(page, 2, 5)[0] == pytest.approx(1.5 * width, 0.01)
    steps = {"n": "Room 1", "N": "Room 2", "p": "Room 1", "q": "Wall 12", "d": "Door 1"}
    for key, picked in (steps | {"Escape": "Pick a room"}).items():
        page.keyboard.press(key)
        assert details(page).startswith(picked)
    page.keyboard.press("0")
    assert on_screen(page, 2, 5) == pytest.approx([x, y], abs=0.5)


def test_measuring_snaps_to_faces_and_to_what_was_seen(open_report):
    page = open_report(reviewed_survey())

    def measure(*points):
        for point in points:
            page.mouse.click(*on_screen(page, *point))
        return text_of(page, "#status")

    page.click("[data-tool=measure]")
    assert measure((0.06, 6.8), (3.93, 6.72)) == "4.00 m"  # square across the room
    assert measure((0.05, 7.15), (3.96, 2.25)) == "6.40 m"  # corner to corner
    assert measure((0.06, 6), (2.43, 6.05)) == "2.50 m"  # to the obstacle
    assert measure((2, 2.26), (2.05, 4.92)) == "2.80 m"  # to where the seen floor ends
    page.uncheck("#snap")
    assert float(measure((0.08, 6.8), (3.92, 6.8))[:-2]) == pytest.approx(3.84, abs=0.03)
    page.check("#snap")

    metres_a_press = 10 / (on_screen(page, 1, 0)[0] - on_screen(page, 0, 0)[0])
    page.focus("#map")
    to_a_wall = round(2 / metres_a_press)
    keys = ["n", "m", *["ArrowLeft"] * to_a_wall, "Enter", *["ArrowRight"] * 2 * to_a_wall, "Enter"]
    for key in keys:
        page.keyboard.press(key)
    assert text_of(page, "#status") == "4.00 m"


@pytest.mark.parametrize("screen", [PHONE, PHONE_ON_ITS_SIDE])
def test_a_small_screen_hides_neither_focus_nor_selection(open_report, screen):
    page = open_report(reviewed_survey(), screen)
    sizes = page.eval_on_selector_all(
        ".labels text",
        "all => all.map(n => parseFloat(getComputedStyle(n).fontSize) * n.getScreenCTM().a)",
    )
    assert len(labels(page)) == 4 and min(sizes) > 10.9

    page.focus("#queries li button")
    page.keyboard.press("Enter")
    settle(page)
    is_on_top = """node => {
        const {x, y, width, height} = node.getBoundingClientRect();
        return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }"""
    stage = page.locator("#stage").bounding_box()
    for x, y in (on_screen(page, 8.4, 7.2), on_screen(page, 12.4, 1)):
        assert 0 < x < stage["width"] and 0 < y - stage["y"] < stage["height"]
    for key in ("Tab", "Tab", *["Shift+Tab"] * 6):
        page.keyboard.press(key)
        assert page.eval_on_selector(":focus", is_on_top)
    page.keyboard.press("Escape")
    assert "Scan request" not in page.text_content("#details")


def test_a_phone_and_names_that_look_like_tags(open_report):
    survey = small_survey(device=TAG)
    plan = replace(renamed(survey.plan, TAG), project=TAG)
    survey = replace(survey, plan=plan, aside={TAG: TAG * 3}, corrections=(Correction(1, TAG),))
    page = open_report(survey, PHONE)
    page.touchscreen.tap(*on_screen(page, 1.5, 6))
    assert details(page).startswith(f"{TAG} measured") and f"{TAG} (1 scan)" in details(page)
    assert all(
        TAG in page.inner_text(part) for part in ("#devices", "#aside", "#corrections", "h1")
    )
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    settle(page)
    before = on_screen(page, 1, 0)[0] - on_screen(page, 0, 0)[0]
    touch(page, [(140, 200), (220, 200)], [(100, 200), (260, 200)])
    settle(page)
    assert on_screen(page, 1, 0)[0] - on_screen(page, 0, 0)[0] == pytest.approx(2 * before, 0.02)


def test_an_empty_survey(open_report):
    page = open_report(Outcome(Plan("map")))
    page.press("#map", "n")
    assert page.inner_text("#summary") == "Measured: 0 rooms, 0 hallways, 0 m²."
    assert "Nothing was learned" in page.inner_text("#grammar")


def with_ground(survey, **changes):
    ground, upstairs = survey.plan.levels
    return replace(survey, plan=replace(survey.plan, levels=(replace(ground, **changes), upstairs)))


def test_openings_and_the_places_of_robots_are_shown_and_picked(open_report):
    survey = with_ground(
        small_survey(),
        openings=(Passage((7, 0), (7, 2), "opening_1", ("hallway_1",)),),
        stations=(Station("charger_1", "charger", (1, 1), name="Dock"),),
        zones=(Zone("keep_out_1", "keep_out", box(1, 5, 3, 6)),),
    )
    page = open_report(survey)
    for point, wanted in ((7, 1.6), "Opening 1"), ((1.05, 1), "Dock"), ((2, 5.5), "Keep out 1"):
        page.mouse.click(*on_screen(page, *point))
        assert details(page).startswith(wanted)


def test_measuring_snaps_neither_to_a_window_symbol_nor_to_a_layer_that_is_off(open_report):
    page = open_report(reviewed_survey())

    def measured(*points):
        page.click("[data-tool=measure]")
        for point in points:
            page.mouse.click(*on_screen(page, *point))
        return float(text_of(page, "#status").removesuffix(" m"))

    assert measured((2.1, 2.25), (2.1, 7.12)) == 5
    to_the_obstacle = (0.05, 6), (2.42, 6)
    assert measured(*to_the_obstacle) == 2.5
    page.uncheck("[name=evidence]")
    assert measured(*to_the_obstacle) == pytest.approx(2.42, abs=0.02)


def boxes(page, selector):
    script = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
    found = page.eval_on_selector_all(selector, script)
    return [box(one["left"], one["top"], one["right"], one["bottom"]) for one in found]


def test_on_a_small_phone_facts_show_and_pins_cover_nothing(open_report):
    queries = (Query(f"query_{k}", box(0, 3, 4, 6), f"Why {k}", (2, 4.7), k) for k in (1, 2, 3))
    survey = with_ground(reviewed_survey(), queries=tuple(queries))
    page = open_report(survey, PHONE | {"viewport": {"width": 360, "height": 640}})
    pins, texts = boxes(page, ".head"), boxes(page, ".labels text")
    assert len(pins) == 4 and "Büro" in labels(page)
    for number, pin in enumerate(pins):
        assert not any(pin.intersects(other) for other in (*pins[:number], *texts))

    page.touchscreen.tap(*pins[1].centroid.coords[0])
    assert details(page).startswith("Scan request 2")
    assert page.locator(".chosen").all_text_contents() == ["2"]


def test_a_room_that_stands_where_another_was_is_not_called_removed(open_report):
    gone = Change("room", "removed", 0, box(4.2, 2.2, 6, 7.2), 0, DAY)
    (row,) = rows(open_report(replace(small_survey(), changes=(gone,))), "changes")
    assert row.startswith("Room 2: An earlier room in its place was removed")


def test_a_picked_scan_request_outlasts_a_plan_that_outlines_it_otherwise(open_report):
    page = open_report()
    page.click("#queries li button")
    again = Query("query_7", box(8.5, 2.3, 12.3, 7), "Nobody went in yet.", (10, 1), 1)
    data = parts.text_of(json_parts(report_data(with_ground(small_survey(), queries=(again,)))))
    page.evaluate("data => page.show(JSON.parse(data))", data)
    assert "Nobody went in yet." in details(page)
