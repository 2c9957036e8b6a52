"""Headless Chromium, and what a user sees of the page in it."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
PHONE_ON_ITS_SIDE = PHONE | {"viewport": {"width": 667, "height": 320}}
TAG = "</script><img src=x onerror=alert(1)><!--$style"


class Tabs:
    """Tests share one tab for the mouse and one for touch, as each costs seconds to open."""

    def __init__(self, browser):
        self._browser, self._pages = browser, {}
        self.errors, self.messages, self.requests = [], [], []

    def open(self, address, screen=DESKTOP):
        page = self._pages.get("has_touch" in screen)
        if page is None:
            page = self._pages["has_touch" in screen] = self._browser.new_page(**screen)
            page.set_default_timeout(120_000)  # it only bounds a failure
            page.on("pageerror", lambda error: self.errors.append(error))
            page.on("dialog", lambda dialog: self.errors.append(dialog))
            page.on("console", lambda message: self.messages.append(message.text))
            page.on("request", lambda request: self.requests.append(request.url))
        page.set_viewport_size(screen["viewport"])
        page.goto(address)
        return page


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield Tabs(playwright.chromium.launch(executable_path=program, args=QUIET))


def on_screen(page, x, y):
    """Of a point in the plan's frame."""
    return page.evaluate(
        """([x, y]) => {
            const [right, up, yaw] = page.data.pose;
            const matrix = DOMMatrix.fromMatrix(byId("map").getScreenCTM())
                .scale(1, -1).translate(right, up).rotate(yaw * 180 / Math.PI);
            const point = new DOMPoint(x, y).matrixTransform(matrix);
            return [point.x, point.y];
        }""",
        [x, y],
    )


def settle(page):
    """Wait until the page has answered a change of its layout."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def text_of(page, selector):
    return " ".join(page.inner_text(selector).split())


def details(page):
    return text_of(page, "#details")


def labels(page):
    return sorted(page.locator("#floor .labels text:first-child:visible").all_text_contents())


def touch(page, *moments):
    """Each moment is a list of fingers' places. They are lifted after the last."""
    screen = page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"]
    for kind, fingers in zip(kinds, [*moments, []], strict=True):
        if kind == "touchEnd":  # lifted in motion they start a fling, which swallows the next tap
            page.wait_for_timeout(150)
        points = [{"x": x, "y": y} for x, y in fingers]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
