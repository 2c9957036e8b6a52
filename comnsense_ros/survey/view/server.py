"""The web server: the page, the newest plan, corrections and exports."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TypeVar

from aiohttp import web

from comnsense_ros.core.errors import ComnsenseError, SettingsError
from comnsense_ros.core.storage.files import writing
from comnsense_ros.export.formats.options import Georeference
from comnsense_ros.export.report.data import json_text
from comnsense_ros.export.report.page import page_html
from comnsense_ros.export.text import printable
from comnsense_ros.survey import edit_survey, read_survey
from comnsense_ros.survey.channel import Request
from comnsense_ros.survey.editing import change_survey
from comnsense_ros.survey.view.downloads import download
from comnsense_ros.survey.view.guard import LOOPBACK, Guard
from comnsense_ros.survey.view.watched import WatchedSurvey

T = TypeVar("T")
LARGEST_REQUEST = 16_384  # bytes
LARGEST_FILE = 32 * 2**20


def serve(folder: Path, port: int, announce: Callable[[str, str], None]) -> None:
    """Serve until interrupted. `announce` gets the address, and one that works only once."""
    survey = WatchedSurvey(folder)
    survey.page_data()
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise SettingsError(f"port {port} is taken or not allowed; choose another") from error
    guard = Guard()
    origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    with listener, ThreadPoolExecutor(1) as worker:
        routes = _Routes(survey, worker)
        app = web.Application(client_max_size=LARGEST_REQUEST)
        guard.protect(app)
        app.router.add_get(guard.path, routes.page)
        app.router.add_get(f"{guard.path}survey", routes.newest)
        app.router.add_post(f"{guard.path}edit", routes.edit)
        app.router.add_post(f"{guard.path}add", routes.add)
        app.router.add_post(f"{guard.path}export", routes.export)
        addresses = origin + guard.path, f"{origin}/{guard.ticket}"
        # aiohttp prints its banner once it answers requests and signals.
        web.run_app(app, sock=listener, access_log=None, print=lambda _: announce(*addresses))


class _Routes:
    def __init__(self, survey: WatchedSurvey, worker: ThreadPoolExecutor) -> None:
        self._survey, self._worker = survey, worker

    async def _in_turn(self, job: Callable[[], T]) -> T:
        try:
            return await asyncio.wrap_future(self._worker.submit(job))
        except ComnsenseError as error:
            raise web.HTTPBadRequest(text=printable(str(error))) from error

    async def page(self, _request: web.Request) -> web.Response:
        data = await self._in_turn(self._survey.page_data)
        return web.Response(text=page_html(data), content_type="text/html")

    async def newest(self, request: web.Request) -> web.Response:
        known = request.query.get("known", "")
        if not (changes := await self._in_turn(partial(self._survey.changes_since, known))):
            return web.Response(status=web.HTTPNoContent.status_code)
        return web.json_response(text=json_text(changes))

    async def edit(self, request: web.Request) -> web.Response:
        match await _body(request):
            case {"action": str(action), "arguments": list(words), "level": int(level)} if all(
                isinstance(word, str) for word in words
            ):
                notes: list[str] = []
                job = partial(
                    edit_survey, self._survey.folder, action, *words, level=level, tell=notes.append
                )
                done = await self._in_turn(job)
                return web.json_response({"done": done, "notes": notes})
        raise web.HTTPBadRequest(text="A correction needs an action, its arguments and a level.")

    async def add(self, request: web.Request) -> web.Response:
        name, size = PurePath(request.query.get("name", "")).name, request.content_length or 0
        if size > LARGEST_FILE:
            raise web.HTTPBadRequest(text="A file of reports is far smaller; use `comnsense map`.")
        if not name.strip(".") or not name.isprintable():
            raise web.HTTPBadRequest(text="A file needs a name.")
        content = await request.content.readexactly(size)
        done, *notes = await self._in_turn(partial(self._add, name, content))
        return web.json_response({"done": done, "notes": notes})

    def _add(self, name: str, content: bytes) -> list[str]:
        with TemporaryDirectory() as scratch:
            with writing(file := Path(scratch, name)):
                file.write_bytes(content)
            return change_survey(self._survey.folder, Request("add", (str(file),)))

    async def export(self, request: web.Request) -> web.Response:
        match await _body(request):
            case {
                "format": str(name),
                "place": None | [int() | float(), int() | float(), int() | float()] as place,
            }:
                file_name, content = await self._in_turn(partial(self._download, name, place))
                saving = {"Content-Disposition": f'attachment; filename="{file_name}"'}
                return web.Response(body=content, headers=saving)
        raise web.HTTPBadRequest(text="An export needs a format and a place.")

    def _download(self, name: str, place: list[float] | None) -> tuple[str, bytes]:
        return download(
            read_survey(self._survey.folder), name, Georeference(*place) if place else None
        )


async def _body(request: web.Request) -> object:
    try:
        return await request.json()
    except (ValueError, RecursionError):
        return None
