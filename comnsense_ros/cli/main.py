"""Turn walks with a range sensor into a vector floor plan."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence

from comnsense_ros import cli
from comnsense_ros.cli.options import say
from comnsense_ros.core.errors import ComnsenseError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="comnsense", description=__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(cli.__path__):
        if found.name in ("__main__", "main"):
            continue
        module = importlib.import_module(f"{cli.__name__}.{found.name}")
        if hasattr(module, "execute"):
            text = module.__doc__ or ""
            command = commands.add_parser(
                found.name, help=text.partition("\n")[0], description=text
            )
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    return parser


def _skip_last_collection() -> None:
    """Skip the collection at exit, unless Open3D is loaded, which fails if its memory leaks."""
    if "open3d" not in sys.modules:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are small and the cores go to processes; idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many lasting objects. Searching them for cycles would be a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        arguments.execute(arguments)
        sys.stdout.flush()
    except ComnsenseError as error:
        say(f"comnsense: error: {error}")
        return 1
    except KeyboardInterrupt:
        say("comnsense: interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`; Python would flush once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return 0
