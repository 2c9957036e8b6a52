"""`comnsense view` in headless Chromium: a file is dropped on it, and then put in its place."""

import math

import pytest
from support.box_reports import box_report
from support.browser import TAG, chromium, on_screen, text_of
from support.served import BUILDING, viewing

from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.wire import encode_report
from comnsense_ros.core.wire.report_file import pack_file
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.survey import read_survey

DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    byId("map").dispatchEvent(event);
    return page.session.queue;
}"""


@pytest.fixture(scope="module")
def page(folder):
    with chromium() as browser, viewing(folder, "--no-browser") as address:
        yield browser.open(address)
    assert browser.errors == []


def drop(page, name, content):
    page.evaluate(DROP, [name, list(content)])
    return text_of(page, "#status")


def drop_room(page, name, width):
    report = box_report(f"room_{width}", device=name, x=-30.0, width=width)
    return drop(page, "walk.comnsense", pack_file(DeviceStats(""), [encode_report(report)]))


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def accept(page):
    page.get_by_text("Place it here").click()
    page.evaluate("page.session.queue")
    assert page.locator("#sketch .aside").count() == 0, text_of(page, "#status")


def test_other_files_are_refused(page, folder):
    assert "map.yaml: is neither" in drop(page, "map.yaml", b"image: map.pgm")
    assert "was not written by" in drop(page, "walk.comnsense", b"text")
    assert len(read_survey(folder).devices) == 1


def test_a_dropped_recording_is_dragged_and_turned_into_place(page, folder):
    assert f"{TAG}: 1 scan added" in drop_room(page, TAG, 2.5)
    page.get_by_text("Show it over the plan").click()
    for _ in range(2):  # at first from afar
        target = on_screen(page, *BUILDING.place((4.0, -1.45)))
        drag(page, middle_of(page.locator("#sketch circle").first), target)
        page.click("#fit")
        page.click("#zoom-out")
    drag(
        page,
        middle_of(page.locator("#sketch circle").last),
        on_screen(page, *BUILDING.place((4.0, 3.0))),
    )
    accept(page)
    (scan,) = (one for one in read_survey(folder).scans if one.report.device == TAG)
    at = BUILDING.inverse() @ scan.pose
    assert (at.x, at.y, at.yaw) == pytest.approx((4.0, -1.45, math.pi / 2), abs=0.1)
    assert len(read_plan(folder).levels[0].spaces) >= 3 and page.locator("#aside").is_hidden()


def test_a_look_alike_is_shown_at_its_fit_and_sent_to_another_storey(page, folder):
    drop_room(page, "upstairs", 4.0)
    fit = read_survey(folder).unplaced[0].candidates[0].pose.place((-30.0, 5.0))
    page.get_by_text("Show it over the plan").click()
    assert middle_of(page.locator("#sketch .aside")) == pytest.approx(on_screen(page, *fit), abs=3)
    page.get_by_label("The storey on which it begins").select_option(label="A new storey above")
    accept(page)
    _, upper = read_plan(folder).levels
    assert upper.elevation == pytest.approx(3.0, abs=0.1)
    assert upper.spaces[0].outline.centroid.coords[0] == pytest.approx(fit, abs=0.2)
