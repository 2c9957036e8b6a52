"""A socket in a survey's folder, through which a command reaches the server that holds it.

The file's permissions decide who may use it, and no other host can.
"""

from __future__ import annotations

import json
import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from comnsense_ros.core.errors import ComnsenseError, CorrectionError, StorageError

FILE_NAME = ".server.sock"
PREVIEW = "preview"
"""The action by which `comnsense view` asks for the plan of bags that are being mapped."""
_LONGEST_REQUEST = 100_000  # bytes
_PATIENCE = 2.0  # s for a client to say what it wants
_TURN_TIMEOUT = 30.0  # s for the server to turn to a client
_WORK_TIMEOUT = 600.0  # s for it to answer, as a withdrawal plans the whole survey again
# A request is sent only after this, so a server that resumes does nothing that was given up on.
_READY = b"\n"


@dataclass(frozen=True)
class Request:
    """A correction, `undo` or `place`; `withdraw` or `readmit` with a name; `add` with a path."""

    action: str
    arguments: tuple[str, ...] = ()
    level: int = 0


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """An address holds about a hundred bytes, which a folder's path may exceed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{FILE_NAME}"
    finally:
        os.close(descriptor)


class RequestListener:
    """Only the holder of the folder's lock may make one."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / FILE_NAME
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._file.unlink(missing_ok=True)
            with _address(folder) as address:
                self._socket.bind(address)
        except OSError as error:
            self._socket.close()
            raise StorageError(
                f"{folder}: cannot hold a socket ({error.strerror}), "
                "so stop the server to correct its plan"
            ) from error
        self._socket.listen()
        self._socket.setblocking(False)

    def answer(self, carry_out: Callable[[Request], list[str]]) -> None:
        """Serve the next client, if one is waiting."""
        with suppress(OSError), self._socket.accept()[0] as client, client.makefile("rb") as text:
            client.settimeout(_PATIENCE)
            client.sendall(_READY)
            line = text.readline(_LONGEST_REQUEST)
            try:
                reply = {"lines": carry_out(_parsed(line))}
            except Exception as error:  # no request may end the server
                reply = {"error": [explain_failure(error)]}
            client.sendall(json.dumps(reply).encode() + b"\n")

    def close(self) -> None:
        self._socket.close()
        self._file.unlink(missing_ok=True)


def explain_failure(error: Exception) -> str:
    """The line that tells a client why its request failed. A fault of ours is also logged."""
    if isinstance(error, ComnsenseError):
        return str(error)
    logging.getLogger("comnsense_ros").error("a request failed", exc_info=error)
    return f"the server failed with {error!r:.200} and logged why; `list` shows what is stored"


def _parsed(line: bytes) -> Request:
    try:
        fields = json.loads(line)
        arguments = tuple(map(str, fields["arguments"]))
        return Request(str(fields["action"]), arguments, int(fields["level"]))
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise CorrectionError("the server cannot read the request, or it is too long") from error


def ask_server(folder: Path, request: Request, patience: float | None = None) -> list[str] | None:
    """The server's answer, or None if no server listens in the folder."""
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as text:
        try:
            client.settimeout(patience or _TURN_TIMEOUT)
            with _address(folder) as address:
                client.connect(address)
            if not text.readline():
                return None
        except (FileNotFoundError, ConnectionError):
            return None
        except (TimeoutError, BlockingIOError) as error:
            raise StorageError(
                f"{folder}: its server is suspended or busy, and nothing was changed; "
                "resume or stop it, and try again"
            ) from error
        except OSError as error:
            raise StorageError(
                f"{folder}: its server cannot be reached ({error.strerror}); run this as its user"
            ) from error
        try:
            client.settimeout(_WORK_TIMEOUT)
            client.sendall(json.dumps(asdict(request)).encode() + b"\n")
            reply = json.loads(text.readline())
        except (OSError, ValueError) as error:
            raise StorageError(
                f"{folder}: its server gave no answer; see with `list` what was stored"
            ) from error
    if "error" in reply:
        raise CorrectionError(reply["error"][0])
    return list(reply["lines"])
