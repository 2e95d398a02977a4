"""Who may reach the page, and the requests that viser has no place for.

viser takes a websocket from any page in the browser, and has no hook to refuse one. So its server
is started with ours put before its own handler of requests.
"""

import contextlib
import io
import ipaddress
import socket
import threading
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

import viser
from websockets.asyncio import server
from websockets.http11 import Request, Response

from sim_nodes.core.errors import RefusedError

_Handler = Callable[[server.ServerConnection, Request], Response | None]
_SCRIPT = Path(__file__).with_name("driving.js")
EMBED = '<iframe hidden srcdoc="<script src=driving.js></script>"></iframe>'
"""Put on the page, this runs the script that reads keys and gamepads."""


def _is_ours(address: str, host: str) -> bool:
    """Another name may be one that an outsider has pointed at this machine."""
    with contextlib.suppress(ValueError):
        name = urlsplit(f"//{address}").hostname or ""
        machine = socket.gethostname().lower()
        return name in (host.lower(), "localhost", machine, f"{machine}.local") or bool(
            ipaddress.ip_address(name)
        )
    return False


def start_server(
    host: str, port: int, on_drive: Callable[[dict[str, str]], None]
) -> viser.ViserServer:
    """Return a viser server for our own page alone. `on_drive` is called on one of its threads."""
    real = server.serve
    screened = threading.Event()

    def serve(*arguments: Any, process_request: _Handler, **options: Any) -> object:
        def screen(connection: server.ServerConnection, request: Request) -> Response | None:
            address = request.headers.get("Host", "")
            url = urlsplit(request.path)
            origin = request.headers.get("Origin")
            if not _is_ours(address, host) or (origin and urlsplit(origin).netloc != address):
                return connection.respond(
                    HTTPStatus.FORBIDDEN, "Only the console's own page may connect.\n"
                )
            # No other page can send a header of its own without asking first.
            if url.path == "/drive" and "X-Console" in request.headers:
                on_drive(dict(parse_qsl(url.query)))
                return connection.respond(HTTPStatus.OK, "")
            response: Response | None
            if url.path == f"/{_SCRIPT.name}":
                response = connection.respond(HTTPStatus.OK, _SCRIPT.read_text(encoding="utf-8"))
                del response.headers["Content-Type"]
                response.headers["Content-Type"] = "text/javascript"
            elif response := process_request(connection, request):
                response.headers["X-Frame-Options"] = "SAMEORIGIN"
            return response

        screened.set()
        return real(*arguments, process_request=screen, **options)

    with patch.object(server, "serve", serve), contextlib.redirect_stdout(io.StringIO()):
        started = viser.ViserServer(host, port, "sim_nodes", False)
        if not screened.is_set():
            started.stop()
            raise RefusedError(
                "this release of viser would let other pages drive the rover: install viser 1.1"
            )
    return started
