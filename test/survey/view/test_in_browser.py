"""`comnsense view` in headless Chromium: from the click to the stored correction to the export."""

import csv
import io
import zipfile
from functools import partial

import numpy as np
import pytest
import shapely
from support.browser import (
    PHONE,
    TAG,
    chromium,
    details,
    labels,
    on_screen,
    settle,
    text_of,
    touch,
)
from support.served import BUILDING, room_report, viewing

from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.survey import edit_survey, read_survey

NAME = f"مكتب 会议室 {TAG}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def address(folder):
    with viewing(folder, "--no-browser") as address:
        yield address


@pytest.fixture
def open_view(browser, folder, address):
    """Afterwards takes back the test's corrections, and checks that the page raised no error."""
    yield partial(browser.open, address)
    for _ in read_survey(folder).corrections:
        edit_survey(folder, "undo")
    assert browser.errors == []


def at(page, x, y):
    """Where a point of the building is on the screen."""
    return on_screen(page, *BUILDING.apply((x, y)).tolist())


def click(page, *points):
    for point in points:
        page.mouse.click(*at(page, *point))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, folder):
    """The storey in plan.json, once the page has had its answer."""
    page.evaluate("page.session.queue")
    assert page.locator("#status.error").count() == 0, text_of(page, "#status")
    return read_plan(folder).levels[0]


def space_at(level, x, y):
    point = BUILDING.apply((x, y))
    return next(space for space in level.spaces if shapely.contains_xy(space.outline, *point))


def edited_ends(features):
    [feature] = [one for one in features if one.edited]
    ends = BUILDING.inverse().apply(feature.ends)
    return ends[np.argsort(ends.sum(axis=1))].ravel().tolist()


def export(page, name):
    page.click("#export")
    page.select_option("[name=format]", name)
    with page.expect_download() as download:
        page.click("text=Download")
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_by_mouse_from_click_to_export(open_view, folder):
    page = open_view()
    click(page, (2, 4))
    page.fill("#details input", NAME)
    page.click("#details >> text=Save")
    named = space_at(saved(page, folder), 2, 4)
    assert named.name == NAME and details(page).startswith(NAME)

    page.click("[data-tool=door]")
    click(page, (4.14, 1), (4.07, 1.9))
    level = saved(page, folder)
    assert edited_ends(level.doors) == pytest.approx([4.1, 1, 4.1, 1.9], abs=0.025)
    assert set(level.doors[0].connects) == {space.id for space in level.spaces}

    page.click("[data-tool=split]")
    click(page, (6.2, 0.03), (6.26, 4.95))
    areas = sorted(space.outline.area for space in saved(page, folder).spaces)
    assert areas == pytest.approx([10, 10, 20], abs=0.3)

    page.click("[data-tool=select]")
    click(page, (7.5, 4))
    page.click("text=Make hallway")
    assert space_at(saved(page, folder), 7.5, 4).kind == "hallway"

    click(page, (4.1, 1.45))
    page.mouse.down()
    page.mouse.move(*at(page, 4.3, 2.45), steps=2)
    page.mouse.up()
    level = saved(page, folder)
    assert edited_ends(level.doors) == pytest.approx([4.1, 2, 4.1, 2.9], abs=0.04)

    rows = list(csv.DictReader(io.StringIO(export(page, "csv")[1].decode("utf-8-sig"))))
    assert {row["id"] for row in rows} == {space.id for space in level.spaces}
    assert next(row["name"] for row in rows if row["id"] == named.id) == NAME
    file_name, content = export(page, "nav2")
    names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    assert file_name == "plan_nav2.zip" and {"level_0.pgm", "level_0.yaml"} <= set(names)
    assert b'"traces":[["M' in export(page, "report_with_traces")[1]
    passed_on = export(page, "report")[1]
    assert b'"traces":[["M' not in passed_on and b'"session"' not in passed_on.split(b"<script>")[0]

    page.dblclick("#undo")
    assert edited_ends(saved(page, folder).doors) == pytest.approx([4.1, 1, 4.1, 1.9], abs=0.025)
    assert len(read_survey(folder).corrections) == 4
    page.click("#corrections li:last-child >> text=Undo")
    assert space_at(saved(page, folder), 2, 4).name is None

    page.fill("[name=project]", "Annex")
    page.keyboard.press("Enter")
    page.fill("[name=day]", "2024-07-03")
    page.click("text=Set date")
    saved(page, folder)
    plan = read_plan(folder)
    assert (plan.project, plan.surveyed) == ("Annex", ("2024-07-03", "2024-07-03"))


def test_by_keyboard(open_view, folder):
    page = open_view()
    before = read_plan(folder).levels[0]
    page.focus("#map")
    press(page, "n", "Enter")
    page.keyboard.type("Lab w 0")
    press(page, "Enter")
    first, second = saved(page, folder).spaces
    assert first.name == "Lab w 0"

    # From the room's middle up to one wall, and down to the other.
    page.focus("#map")
    presses = round(abs(at(page, 0, 2.5)[1] - at(page, 0, 0)[1]) / 10)
    press(page, "l", *["ArrowUp"] * presses, "Enter", *["ArrowDown"] * 2 * presses, "Enter")
    x = BUILDING.inverse().apply(first.outline.centroid.coords)[0, 0]
    assert edited_ends(saved(page, folder).walls) == pytest.approx([x, 0, x, 5], abs=0.02)
    press(page, "Escape", "Control+z")
    assert saved(page, folder).walls == before.walls

    press(page, "Enter", "Tab", "Tab", "Enter")
    page.focus(f"#spaces [data-key={second.id}]")
    press(page, "Enter")
    assert len(saved(page, folder).spaces) == 1
    page.focus("#map")
    press(page, "Control+z")
    saved(page, folder)

    press(page, "Escape", "w", "Enter")
    page.keyboard.type("far")
    press(page, "Enter")
    page.wait_for_selector("#status.error:has-text('far')")
    assert len(read_survey(folder).corrections) == 1
    page.focus("#map")
    press(page, "Delete")
    assert before.walls[0].id not in {wall.id for wall in saved(page, folder).walls}


def test_by_touch(open_view, folder):
    page = open_view(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.touchscreen.tap(*at(page, 4.1, 3.8))
    settle(page)
    touch(page, [at(page, 4.1, 3.8)], [at(page, 4.6, 3.8)], [at(page, 5.1, 3.8)])
    level = saved(page, folder)
    areas = [space_at(level, x, 2).outline.area for x in (1, 7)]
    assert areas == pytest.approx([25, 15], abs=0.3)

    page.tap("[data-tool=wall]")
    # A tap's click comes some time after the finger is lifted.
    page.wait_for_selector("[data-tool=wall][aria-pressed=true]")
    for point in (0.2, 2), (4.9, 2.1):
        settle(page)
        page.touchscreen.tap(*at(page, *point))
    settle(page)
    assert space_at(saved(page, folder), 1, 1).outline.area == pytest.approx(10, abs=0.5)


def drag(page, start, end):
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=3)
    page.mouse.up()


def actions(folder):
    return [one.action for one in read_survey(folder).corrections]


def test_the_building_is_changed_with_each_tool(open_view, folder):
    page = open_view()
    page.click("#zoom-out")
    for tool, *points in [
        ("room", (1, 5), (3, 7), (3, 7)),
        ("walls", (4.2, 3.5), (5.5, 3.5), (5.5, 5), (5.5, 5)),
        ("opening", (4.1, 1), (4.1, 2.5)),
        ("window", (5, 0), (6.5, 0)),
        ("column", (1, 1), (1.6, 1.6), (1.6, 1.6)),
        ("stairs", (7, 1), (7.7, 3), (7.7, 3)),
        ("keepout", (0.5, 3), (1.5, 3), (0.5, 4), (0.5, 3)),
        ("lift", (6, 3.5), (7.5, 4.5), (7.5, 4.5)),
        ("charger", (3, 0.6), (3, 1.6)),
        ("parking", (6, 0.7), (5, 0.7)),
    ]:
        page.select_option("#more", tool)
        click(page, *points)
        level = saved(page, folder)
    assert [space_at(level, *inside).outline.area for inside in ((2, 6), (5, 4))] == pytest.approx(
        [3.8, 1.8], abs=0.3
    )
    assert [one.kind for one in (*level.fixtures, *level.zones, *level.stations)] == [
        *("column", "stairs", "keep_out", "lift", "charger", "parking")
    ]
    assert level.stations[0].heading == pytest.approx(BUILDING.yaw + np.pi / 2, abs=0.03)
    assert (len(level.openings), len(level.windows)) == (1, 1)

    page.click("[data-tool=select]")
    click(page, (4.1, 1.7))
    page.click("text=Make door")
    saved(page, folder)
    click(page, (4.1, 1.7))
    for label in "Flip hinge", "Flip side", "Automatic":
        page.click(f"#details >> text={label}")
        (door,) = saved(page, folder).doors
    assert door.swing and door.automatic

    click(page, (0, 2))
    drag(page, (0, 0), (-1, 0))
    assert space_at(saved(page, folder), -0.5, 0.5) is not None
    page.fill("[name=thickness]", "0.4")
    press(page, "Enter")
    assert max(wall.thickness for wall in saved(page, folder).walls) == pytest.approx(0.4)

    page.select_option("#more", "locate")
    click(page, (4.2, 0), (8.2, 0))
    page.fill("[name=first]", "48.745, 9.107")
    page.fill("[name=second]", "48.745036, 9.107")
    page.click("#locate-dialog >> text=/^Locate$/")
    page.wait_for_selector("#corrections >> text=Put the plan on the Earth")
    assert b"9.107" in export(page, "geojson")[1]


def test_what_is_typed_after_a_click_is_the_name_and_is_kept(open_view, folder):
    page = open_view()
    click(page, (2, 4))
    page.keyboard.type("Lounge nx")
    press(page, "Backspace", "Backspace", "Backspace")
    click(page, (6, 4))
    page.keyboard.type("Print")
    page.click("#search")
    page.wait_for_selector("#spaces >> text=Print")
    click(page, (2, 4))
    page.keyboard.type("Never mind")
    press(page, "Escape", "n", "Backspace")
    assert [space_at(saved(page, folder), x, 4).name for x in (2, 6)] == ["Lounge", "Print"]
    assert actions(folder) == ["name", "name"]


def test_a_double_click_moves_once(open_view, folder):
    page = open_view()
    click(page, (4.1, 3))
    page.fill("[name=move]", "0.3")
    page.dblclick("#details >> text=Move")
    saved(page, folder)
    page.fill("[name=move]", "0.2")
    press(page, "Enter", "Enter")
    saved(page, folder)
    assert actions(folder) == ["move", "move"]


def test_no_tap_on_a_small_phone_presses_what_slides_under_it(open_view, folder):
    page = open_view(PHONE | {"viewport": {"width": 360, "height": 640}})
    page.evaluate("clicks = 0; addEventListener('click', () => clicks++, true)")
    stage, rooms = page.locator("#map").bounding_box(), 0
    for y in np.arange(stage["y"] + 70, stage["y"] + stage["height"], 40).tolist():
        for x in 40, 130, 300:
            # A room lies under the finger, wherever that is.
            page.evaluate("page.pick()")
            settle(page)
            right, down = np.subtract(at(page, 2, 1), (x, y)).tolist()
            page.evaluate("([right, down]) => page.viewport.pan(right, down)", [right, down])
            page.touchscreen.tap(x, y)
            settle(page)
            rooms += details(page).startswith("Room")
    assert (page.evaluate("clicks"), actions(folder)) == (0, []) and rooms > 20

    pane, facts = (page.locator(one).bounding_box() for one in ("#details", "#details dl"))
    assert facts["y"] + facts["height"] <= pane["y"] + pane["height"]
    page.tap("#details >> text=Correct")
    page.tap("text=Make hallway")
    assert space_at(saved(page, folder), 2, 1).kind == "hallway"


def test_a_guess_is_confirmed_and_a_check_dismissed(open_view, folder):
    page = open_view()
    for point, label in ((4.1, 3), "Remove"), ((4.1, 3), "Confirm"), ((6, 4), "Remove"):
        click(page, point)
        page.click(f"#details >> text={label}")
        level = saved(page, folder)
    assert [opening.status for opening in level.openings] == ["measured"]
    page.click("#checks >> text=in no space")
    page.click("#details >> text=Dismiss")
    saved(page, folder)
    assert read_survey(folder).checks == () and page.locator("#checks").is_hidden()


def test_it_shows_the_plan_grow_while_bags_are_being_mapped(browser, tmp_path):
    msg = pytest.importorskip("comnsense_ros.msg")
    from support.graph import Graph

    from comnsense_ros.nodes.interfaces import qos

    folder = tmp_path / "survey"
    with Graph(tmp_path) as graph:
        probe = graph.probe()
        graph.start("map_aggregator", {"output": str(folder), "recordings": "first"})
        reports = probe.publisher(msg.Report, "/reports", qos.QUEUE)
        probe.until(reports.get_subscription_count)
        with viewing(folder, "--no-browser") as address:
            page = browser.open(address)
            assert "No device has reported yet" in page.inner_text("#devices")
            for number, rooms in enumerate(["1 room,", "2 rooms"]):
                reports.publish(room_report(number))
                page.wait_for_selector(f"#summary:has-text('{rooms}')")
            assert "2 scans" in page.inner_text("#devices")
            page.goto("about:blank")


def test_it_follows_a_running_server_and_corrects_its_plan(browser, tmp_path):
    msg = pytest.importorskip("comnsense_ros.msg")
    from support.graph import Graph

    from comnsense_ros.nodes.interfaces import qos

    folder = tmp_path / "survey"
    with Graph(tmp_path) as graph:
        probe = graph.probe()
        graph.start("map_aggregator", {"output": str(folder)}).says("no data yet on /reports")
        reports = probe.publisher(msg.Report, "/reports", qos.QUEUE)
        plans = probe.collect(msg.FloorPlan, "/plan")
        probe.until(reports.get_subscription_count)
        with viewing(folder, "--no-browser") as address:
            page = browser.open(address)
            assert "0 rooms" in page.inner_text("#summary")
            reports.publish(room_report(0))
            page.wait_for_selector("#summary:has-text('1 room,')")

            # A new plan disturbs neither the view nor what is being typed.
            click(page, (2, 4))
            page.click("#zoom-out")
            page.fill("#details input", "Kitch")
            place = at(page, 2, 4)
            reports.publish(room_report(1))
            page.wait_for_selector("#summary:has-text('2 rooms')")
            assert at(page, 2, 4) == pytest.approx(place)
            page.keyboard.type("en")
            press(page, "Enter")
            assert space_at(saved(page, folder), 2, 4).name == "Kitchen"
            probe.until(lambda: plans and "Kitchen" in plans[-1].geojson)

            edit_survey(folder, "project", "Annex")
            page.wait_for_selector("h1:text('Annex')")
            assert "Kitchen" in labels(page)
        page.wait_for_selector("#offline:has-text('nothing can be saved')")
        page.goto("about:blank")


def test_another_page_gets_nothing_even_with_the_address(browser, folder, address, tmp_path):
    other = tmp_path / "other.html"
    other.write_text(f"<iframe src='{address}'></iframe>")
    page = browser.open(other.as_uri())
    assert page.frames[1].locator("#map").count() == 0
    answers = page.evaluate(
        """address => Promise.allSettled(["cors", "no-cors"].flatMap(mode => [
            fetch(`${address}survey`, {mode}),
            fetch(`${address}edit`, {
                mode, method: "POST", headers: {"Content-Type": "application/json"},
                body: JSON.stringify({action: "project", arguments: ["Mine"], level: 0}),
            }),
        ])).then(all => all.map(one => one.status))""",
        address,
    )
    assert answers == ["rejected"] * 4 and read_survey(folder).corrections == ()
