"""Serve the live page. It only reads, and draws only when a browser asks and something changed."""

import socket
import threading
import time
import uuid
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from ipaddress import ip_address
from socketserver import TCPServer
from urllib.parse import urlsplit

from lab.reports.following import Follower
from lab.reports.pages import Rendering
from optics.errors import InputError

_REST_PER_WORK = 2.0
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": (
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'self'; "
        "connect-src 'self'; frame-ancestors 'none'"
    ),
}


class LivePage:
    """One page for all browsers, which takes at most a third of a core however often they ask."""

    def __init__(self, follower: Follower, rest_per_work: float = _REST_PER_WORK):
        self._follower, self._rest_per_work = follower, rest_per_work
        self._lock = threading.Lock()
        self._token: object = None
        self._page = "", b""
        self._due_s = -float("inf")

    def current(self) -> tuple[str, bytes]:
        """Return the page's version and its HTML."""
        with self._lock:
            if time.monotonic() >= self._due_s:
                started_s = time.thread_time()
                token, report = self._follower.look()
                if token != self._token:
                    html = Rendering(report).html("watch.html")
                    self._token, self._page = token, (f'"{uuid.uuid4().hex}"', html.encode())
                worked_s = time.thread_time() - started_s
                self._due_s = time.monotonic() + self._rest_per_work * worked_s
            return self._page


class WatchServer(ThreadingHTTPServer):
    def __init__(self, page: LivePage, host: str, port: int):
        self.page, self._host = page, host
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}, port {port}: {error.strerror}; "
                "choose another with --host or --port"
            ) from error

    def server_bind(self) -> None:
        """Bind without the base class's look-up of this machine's name."""
        TCPServer.server_bind(self)

    @property
    def url(self) -> str:
        host = f"[{self._host}]" if ":" in self._host else self._host
        return f"http://{host}:{self.server_address[1]}/"

    @property
    def is_private(self) -> bool:
        return ip_address(self.socket.getsockname()[0]).is_loopback

    def answers_to(self, host_header: str) -> bool:
        """Refuse other sites' names, by which their scripts could read a page on loopback."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
            own = ["localhost", self._host, *[socket.gethostname()] * (not self.is_private)]
            return (
                name in map(str.lower, own) or ip_address(name).is_loopback or not self.is_private
            )
        except ValueError:
            return False


class _Handler(BaseHTTPRequestHandler):
    server: WatchServer
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self.server.answers_to(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Use the address that vlplab watch printed")
        elif path == "/":
            version, html = self.server.page.current()
            if self.headers.get("If-None-Match") == version:
                self._send(HTTPStatus.NOT_MODIFIED, "text/html", b"", ETag=version)
            else:
                self._send(HTTPStatus.OK, "text/html", html, ETag=version)
        elif path == "/watch.js":
            script = files("lab.reports").joinpath("templates", "watch.js").read_bytes()
            self._send(HTTPStatus.OK, "text/javascript", script)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def handle(self) -> None:
        with suppress(ConnectionError):  # A tab was closed.
            super().handle()

    def log_message(self, *_: object) -> None:
        """Keep the terminal quiet."""

    def _send(self, status: HTTPStatus, media_type: str, body: bytes, **headers: str) -> None:
        self.send_response(status)
        about = {"Content-Type": f"{media_type}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | about | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
