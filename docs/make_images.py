"""Remake docs/images/plan.png and report.png from a results folder. Needs Chromium.

make demo && .venv/bin/python docs/make_images.py out/demo
"""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parent / "images"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def save(page: Page, name: str) -> None:
    page.screenshot(path=IMAGES / name)
    print(IMAGES / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=Path("out/demo"))
    results = parser.parse_args().results.resolve()
    if not (results / "report.html").is_file():
        parser.error(f"{results} holds no report.html; run `make demo` first")
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_page(device_scale_factor=1.5, offline=True)

        page.goto((results / "plan.svg").as_uri())
        width, height = page.get_attribute("svg", "viewBox").split()[2:]
        page.set_viewport_size({"width": 1200, "height": int(1200 * float(height) / float(width))})
        save(page, "plan.png")

        page.set_viewport_size({"width": 1280, "height": 760})
        page.goto((results / "report.html").as_uri())
        page.locator("#floor .measured .room").first.click()
        save(page, "report.png")


if __name__ == "__main__":
    main()
