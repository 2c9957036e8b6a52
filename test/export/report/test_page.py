"""report.html in headless Chromium, as a user would handle it."""

import shutil
from dataclasses import replace

import pytest
from support.small_office import renamed, small_survey

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.report.page import report_html

TAG = "</script><img src=x onerror=alert(1)><!--$style"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    """Afterwards checks that the page raised no error and asked for nothing but itself."""
    path = tmp_path / "report.html"
    complaints, pages = [], []

    def open_report(outcome=None, screen=DESKTOP):
        path.write_text(report_html(outcome or small_survey()), encoding="utf-8")
        page = browser.new_page(offline=True, **screen)
        pages.append(page)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda ask: ask.url == path.as_uri() or complaints.append(ask.url))
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()
    assert complaints == []


def on_screen(page, x, y):
    """Of a point of the office, which is drawn unturned from its first wall's start."""
    return page.evaluate(
        """([x, y]) => {
            const point = new DOMPoint(x, -y).matrixTransform(byId("map").getScreenCTM());
            return [point.x, point.y];
        }""",
        [x, y],
    )


def details(page):
    return " ".join(page.inner_text("#details").split())


def shown(page, selector):
    laid_out = "nodes => nodes.filter(node => node.getBoundingClientRect().left).length"
    return page.eval_on_selector_all(f"#floor {selector}", laid_out)


def labels(page):
    names = page.locator("#floor .labels text:first-child:visible").all_text_contents()
    return sorted(names)


def test_a_click_tells_size_witnesses_and_sureness(open_report):
    page = open_report()
    for point, wanted in {
        (1, 6): ["Room 1 measured", "20.0 m²", "4.00 \u00d7 5.00 m", "seen 90%", "walker (1 scan)"],
        (4.1, 5): ["Wall 5", "Thickness 0.20 m", "Confidence 100%", "walker (1 scan), robot"],
        (12.45, 1): ["Wall 2", "one face seen", "Confidence 30%", "go closer"],
        (10, 6): ["Room 3 inferred", "about 20 m²", "Probability 72%"],
        (10.45, 2.05): ["Door 3", "Width 0.90 m", "Hallway 1 and Room 3", "closed"],
        (10.4, 1): ["Query 1", "Nobody went in.", "x 10.4 m, y 1.0 m"],
    }.items():
        page.mouse.click(*on_screen(page, *point))
        assert [text for text in wanted if text not in details(page)] == []

    assert "4 kB sent for 7.2 MB sensed" in page.inner_text("#devices")
    assert "1,800\u00d7 less" in page.inner_text("#devices")
    assert "Then office 80%, pair 20%" in page.inner_text("#grammar")
    assert "Nobody went in." in page.inner_text("#queries")


def test_layers_replay_and_storeys(open_report):
    page = open_report()
    for layer in ("measured", "inferred", "queries", "traces", "hypotheses", "quality"):
        for wanted in (False, True):
            page.set_checked(f"[name={layer}]", wanted)
            assert bool(shown(page, f".{layer} path[d^=M]")) == wanted
    # The robot's own frame is turned, and its hypothesis still lies along the partition.
    assert page.get_attribute(".hypotheses path:nth-child(3)", "d") == "M8.3 -2.2 8.3 -7.2"

    page.focus("#step")
    grown = []
    for key in ("Home", *["ArrowRight"] * 4):
        page.keyboard.press(key)
        grown.append((", ".join(labels(page)), shown(page, ".traces path")))
    assert grown == [
        ("", 0),
        ("Hallway 1", 1),
        ("Hallway 1, Room 1", 2),
        ("Hallway 1, Room 1, Room 2", 3),
        ("Room 4", 1),
    ]
    page.select_option("#level", label="Level 0")
    assert labels(page) == ["Hallway 1", "Room 1", "Room 2", "Room 3"]
    page.click("#play")
    page.wait_for_selector("#play:text('Replay')")
    assert (page.inner_text("#step-text"), labels(page)) == ("All 4 scans", ["Room 4"])


def test_mouse_and_keyboard(open_report):
    page = open_report()
    x, y = on_screen(page, 2, 5)
    width = on_screen(page, 3, 5)[0] - x
    page.mouse.move(x, y)
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => !viewport.fitted")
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


def test_a_phone_and_names_that_look_like_tags(open_report):
    survey = small_survey(device=TAG)
    survey = replace(survey, plan=renamed(survey.plan, TAG), aside={TAG: TAG * 3})
    page = open_report(survey, PHONE)
    page.touchscreen.tap(*on_screen(page, 1.5, 6))
    assert details(page).startswith(f"{TAG} measured") and f"{TAG} (1 scan)" in details(page)
    card, plan = (page.locator(part).bounding_box() for part in ("#details", "#stage"))
    assert plan["y"] + plan["height"] / 2 < card["y"] < 700
    assert TAG in page.inner_text("#devices") and TAG in page.inner_text("#aside")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    before = on_screen(page, 1, 0)[0] - on_screen(page, 0, 0)[0]
    touch = page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 40), ("touchMove", 80), ("touchEnd", 80)):
        fingers = [{"x": 180 + side * spread, "y": 250} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert on_screen(page, 1, 0)[0] - on_screen(page, 0, 0)[0] == pytest.approx(2 * before, 0.02)


def test_an_empty_survey(open_report):
    page = open_report(Outcome(Plan("map")))
    page.press("#map", "n")
    assert page.inner_text("#summary") == "Measured: 0 rooms, 0 hallways, 0 m²."
