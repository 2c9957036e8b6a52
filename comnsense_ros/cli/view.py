"""Open a survey in a browser, to check, correct and export its plan.

It follows a running survey, and serves this host only. Ctrl+C ends it.
"""

from __future__ import annotations

import argparse
import os
import sys
import threading
from pathlib import Path

from comnsense_ros.cli.options import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="The folder of a survey.")
    parser.add_argument(
        "--port", type=int, default=0, help="The port on 127.0.0.1 (default: any free one)."
    )
    parser.add_argument("--no-browser", action="store_true", help="Only print the address.")


def execute(arguments: argparse.Namespace) -> None:
    import webbrowser

    from comnsense_ros.survey.view.server import serve

    def announce(address: str, single_use: str) -> None:
        print(address, flush=True)
        say("whoever has this address can read and change the survey from this host; Ctrl+C ends")
        if not arguments.no_browser and _has_screen():  # some browsers return only when closed
            threading.Thread(target=webbrowser.open, args=[single_use], daemon=True).start()

    serve(arguments.folder, arguments.port, announce)


def _has_screen() -> bool:
    """Without one, Python would start a text browser in the terminal."""
    named = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    return named or sys.platform != "linux"
