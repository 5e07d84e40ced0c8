"""Serves the page to this computer's own browser, and to nothing else."""

import asyncio
import math
import socket
from concurrent.futures import Future

import uvicorn
from fastapi import FastAPI, HTTPException, Response
from nicegui import binding, ui
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from chipfit_host.errors import ChipfitError
from chipfit_host.studio.page import Page
from chipfit_host.studio.pictures import Picture
from chipfit_host.studio.session import Session

LOOPBACK = "127.0.0.1"
# A take's address has the session's edition in it.
_FOR_GOOD = {"Cache-Control": "private, max-age=86400, immutable"}
_TAKES_FOR_SCALE = 60


class OwnOriginOnly:
    """Any site that is open in the browser can send requests here, or point a name of its own at loopback."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self._hosts = {name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await Response("The studio answers only its own page.", 403)(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        host = headers.get("host")
        is_own = headers.get("origin") in (None, f"http://{host}")
        # An image or a link of another site's comes with no Origin.
        return (
            host in self._hosts and is_own and headers.get("sec-fetch-site") in (None, "none", "same-origin")
        )


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ChipfitError(f"Cannot listen on port {port}: {error.strerror}.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()
    return f"http://{host}:{port}/"


def serve(session: Session, listener: socket.socket, architecture: str, serving: Future) -> None:
    """Until Ctrl-C, or the end of `serving` the board. `architecture` is that of the modules to download."""
    app = FastAPI(openapi_url=None)

    async def picture_of(number: int) -> Picture:
        try:
            known = session.pictures.get(number)
            return known or await asyncio.wrap_future(session.ask(lambda: session.picture(number)))
        except ChipfitError as error:
            raise HTTPException(404, str(error)) from None

    @app.get("/takes/{edition}/{number}/picture")
    async def picture(number: int) -> Response:
        found = await picture_of(number)
        content, media_type = found.draw(
            list(session.pictures.values())[:_TAKES_FOR_SCALE], session.state.is_sound
        )
        return Response(content, media_type=media_type, headers=_FOR_GOOD)

    @app.get("/takes/{edition}/{number}/sound")
    async def sound(number: int) -> Response:
        found, state = await picture_of(number), session.state
        if not (found.kind == "sound" and state.shape and state.rate_hz):
            raise HTTPException(404, "That take has no sound.")
        return Response(found.wav(math.prod(state.shape) / state.rate_hz), media_type="audio/wav")

    @ui.page("/", response_timeout=30)
    def page() -> None:
        Page(session, architecture)

    # It would warn of a busy computer.
    binding.MAX_PROPAGATION_TIME = math.inf
    ui.run_with(app, title="chipfit studio", favicon="🌱", show_welcome_message=False, reconnect_timeout=10)
    config = uvicorn.Config(
        OwnOriginOnly(app, listener.getsockname()[1]),
        log_level="warning",
        headers=[("X-Frame-Options", "DENY")],
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    serving.add_done_callback(lambda _: setattr(server, "should_exit", True))
    server.run([listener])
