"""What keeps other web pages, and other users of this host, away from a served survey."""

from __future__ import annotations

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_POSTED = ("application/json", "application/octet-stream")
_REFUSAL = "Open the address that this run of `comnsense view` printed."


class Guard:
    """Every path starts with a secret. A cookie would not do: all ports of a host share it."""

    def __init__(self) -> None:
        self._secret = secrets.token_urlsafe(24)
        self.ticket: str | None = secrets.token_urlsafe(24)
        """A single-use secret for the browser's command line, which other users can read."""

    @property
    def path(self) -> str:
        return f"/{self._secret}/"

    def protect(self, app: web.Application) -> None:
        app.middlewares.append(self._admit)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A page that points its own name at this host still sends that name.
        is_local = request.host.partition(":")[0] in (LOOPBACK, "localhost")
        own = f"http://{request.host}"
        if not is_local or request.headers.get("Origin", own) != own:
            raise web.HTTPForbidden(text=_REFUSAL)
        given = request.raw_path[1:].partition("/")[0]
        if self.ticket and _same(given, self.ticket):
            self.ticket = None
            raise web.HTTPSeeOther(self.path)
        if not _same(given, self._secret):
            raise web.HTTPForbidden(text=_REFUSAL)
        # Another page can post a form without asking, but neither of these.
        if request.method == "POST" and request.content_type not in _POSTED:
            raise web.HTTPUnsupportedMediaType(text="Send JSON.")
        return await handler(request)


def _same(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
