"""Remake plan.png, report.png and view.png in docs/images from the demo. Needs Chromium.

make demo && .venv/bin/python docs/make_images.py out/demo
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from comnsense_ros.survey import map_recordings

IMAGES = Path(__file__).parent / "images"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
NAMES = ("Robot lab", "Kitchen", "Workshop", "Library")


def save(page: Page, name: str) -> None:
    page.screenshot(path=IMAGES / name)
    print(IMAGES / name)


def click(page: Page, room: dict[str, Any], right: float = 0.0, down: float = 0.0) -> None:
    """Click so many metres from a room's middle, and wait for any correction to be saved."""
    x, y = room["label"]["at"]
    place = page.evaluate(
        "([x, y]) => new DOMPoint(x, y).matrixTransform(byId('map').getScreenCTM()).toJSON()",
        [x + right, y + down],
    )
    page.mouse.click(place["x"], place["y"])
    page.evaluate("page.session?.queue")


def correct(page: Page) -> None:
    """Name rooms, put a wall with a door into a large one, and measure another."""
    rooms = page.evaluate("page.floor.level.features.filter((one) => one.kind === 'room')")
    upright = [r for r in rooms if r["status"] == "measured" and abs(r["label"]["angle"]) < 1]
    upright.sort(key=lambda room: -room["area"])
    largest, parted, *others = upright
    page.fill("[name=project]", "East wing")
    page.keyboard.press("Enter")
    for room, name in zip((largest, *others), NAMES, strict=False):
        click(page, room)
        page.fill("#details input", name)
        page.keyboard.press("Enter")
    half = parted["label"]["room"][0] / 2
    for tool, sides in (("wall", (-half, half)), ("door", (-1.8, -0.9))):
        page.click(f"[data-tool={tool}]")
        for right in sides:
            click(page, parted, right, 0.3)
    page.click("[data-tool=select]")
    click(page, largest)
    page.click("[data-tool=measure]")
    half = others[-1]["label"]["room"][0] / 2
    for right in (-half, half):
        click(page, others[-1], right, -1.2)
    page.uncheck("[name=traces]")
    page.evaluate("byId('lists').scrollTop = 0")


def save_view(page: Page, results: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(results, Path(scratch, "survey"))
        command = [sys.executable, "-m", "comnsense_ros.cli", "view", str(copy), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            try:
                page.goto(server.stdout.readline())
                correct(page)
                save(page, "view.png")
            finally:
                server.terminate()


def save_real(page: Page, map_file: Path) -> None:
    """A real map above its drawing."""
    with tempfile.TemporaryDirectory() as scratch:
        map_recordings(map_file, scratch)
        with Image.open(map_file.with_suffix(".pgm")) as image:
            image.crop(image.point(lambda grey: 255 * (grey != 205)).getbbox()).save(
                f"{scratch}/map.png"
            )
        both = Path(scratch, "both.html")
        both.write_text(
            '<img src="map.png" style="width:80%;margin:0 10%"><img src="plan.svg" width="100%">'
        )
        page.set_viewport_size({"width": 1000, "height": 100})
        page.goto(both.as_uri())
        page.screenshot(path=IMAGES / "real.png", full_page=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=Path("out/demo"))
    parser.add_argument("--real", type=Path, help="A map's YAML file, for real.png.")
    arguments = parser.parse_args()
    results = arguments.results.resolve()
    if not (results / "report.html").is_file():
        parser.error(f"{results} holds no report.html; run `make demo` first")
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_page(device_scale_factor=1.5)

        if arguments.real:
            save_real(page, arguments.real)
        page.goto((results / "plan.svg").as_uri())
        width, height = page.get_attribute("svg", "viewBox").split()[2:]
        page.set_viewport_size({"width": 1200, "height": int(1200 * float(height) / float(width))})
        save(page, "plan.png")

        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto((results / "report.html").as_uri())
        click(page, page.evaluate("page.floor.level.features[0]"))
        save(page, "report.png")
        save_view(page, results)


if __name__ == "__main__":
    main()
