"""Every child process is started, watched and ended here."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

_SWEEP = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


class Child:
    """A process on a leash, which carries messages and closes however its holder ends.

    A function runs in a fork, and is given its end of the leash. A list holds the arguments of a
    new Python, whose input is the leash. Ctrl-C reaches neither, for the parent ends its children.
    """

    def __init__(self, program: Callable[[Connection], None] | Sequence[str], **popen: Any) -> None:
        self.leash, far_end = Pipe()
        self.process: subprocess.Popen[bytes] | BaseProcess
        with far_end:
            if callable(program):
                fork = get_context("fork").Process
                self.process = fork(target=_run_forked, args=(program, far_end), daemon=True)
                self.process.start()
            else:
                self.process = subprocess.Popen(
                    [sys.executable, *program],
                    cwd=Path(__file__).parents[2],  # so that -m finds this very package
                    stdin=far_end.fileno(),
                    start_new_session=True,
                    **popen,
                )

    def status(self, timeout: float | None = 0.0) -> int | None:
        """Wait that long for the process to end, and give its exit status if it has."""
        if isinstance(self.process, BaseProcess):
            self.process.join(timeout)
            return self.process.exitcode
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout)
        return self.process.returncode

    def cause_of_death(self) -> str:
        status = self.status(None) or 0
        number = -status if status < 0 else status - 128
        killed = number in signal.valid_signals()
        return f"by signal {number}, {signal.strsignal(number)}" if killed else f"status {status}"

    def close(self) -> None:
        self.process.kill()
        self.status(None)
        self.leash.close()


def _run_forked(program: Callable[[Connection], None], leash: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    program(leash)


def own_leash() -> Connection:
    """In a child that is a new Python, this is the other end of `Child.leash`."""
    return Connection(os.dup(sys.stdin.fileno()))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Give a temporary folder. A child removes it if this process is killed before it can."""
    folder = Path(tempfile.gettempdir(), f"comnsense-{os.urandom(8).hex()}")
    with closing(Child(["-I", "-S", "-c", _SWEEP, str(folder)])):
        try:
            folder.mkdir(0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
