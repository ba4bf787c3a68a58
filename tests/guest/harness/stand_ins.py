"""reliefd's end of the link, and a scripted HTTP server: reliefd itself runs only in the guest."""

import itertools
import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from .cache import run_tool
from .servers import running, wait_until


class Link:
    """Runs a gateway, and speaks to it as reliefd does."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.reports: list[Any] = []
        self.census: bytes | None = None
        self.log = folder / "gateway.log"
        self._stack = stack
        self._path = folder / "link"
        self._tokens = itertools.count(1)
        self._listener = stack.enter_context(socket.create_server(str(self._path), family=socket.AF_UNIX))
        self._listener.settimeout(60)

    def start(self, program: Path, holds: dict[str, int] | None = None, **settings: object) -> None:
        self._release = run_tool(program, "--version").split()[1]
        self.process = self._stack.enter_context(running([program, "--link", self._path], self.log))
        self.accept(holds, **settings)

    def accept(self, holds: dict[str, int] | None = None, **settings: object) -> None:
        self._connection = self._stack.enter_context(self._listener.accept()[0])
        threading.Thread(target=self._read, args=[self._connection], daemon=True).start()
        self.configure(**settings)
        self.hold(holds or {})

    def _read(self, connection: socket.socket) -> None:
        with suppress(OSError), connection.makefile("rb") as lines:
            for report in map(json.loads, lines):
                self.reports.append(report)
                if report["type"] == "census" and self.census:
                    connection.sendall(self.census)

    def send(self, **message: object) -> None:
        self._connection.sendall(json.dumps(message).encode() + b"\n")

    def configure(self, **settings: object) -> None:
        settings.setdefault("actions", {})
        self.send(type="settings", release=self._release, **settings)

    def hold(self, actions: dict[str, int]) -> None:
        self.send(type="holds", actions=actions)

    def die(self) -> None:
        self._connection.shutdown(socket.SHUT_RDWR)

    def send_order(self, step: str, pod_uid: str = "", **event: str) -> int:
        token = next(self._tokens)
        self.send(
            type="order", token=token, pod_uid=pod_uid, explanation="Why.", event={"step": step, **event}
        )
        return token

    def result(self, token: int) -> tuple[str, str]:
        (result,) = wait_until(
            lambda: [report for report in self.reports if report.get("token") == token], "a result"
        )
        return result["outcome"], result["detail"]

    def order(self, step: str, pod_uid: str = "", **event: str) -> tuple[str, str]:
        return self.result(self.send_order(step, pod_uid, **event))


@dataclass(frozen=True)
class Asked:
    method: str
    path: str
    authorization: str
    body: Any


# A status, and a body as JSON or as its pieces.
Script = Callable[[Asked], tuple[int, Any]]


@contextmanager
def scripted_server(
    script: Script, identity: tuple[Path, Path] | None = None
) -> Iterator[tuple[str, list[Asked]]]:
    """Yields its URL, and the requests so far."""
    requests: list[Asked] = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            requests.append(Asked(self.command, self.path, self.headers.get("Authorization", ""), body))
            status, reply = script(requests[-1])
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.writelines([json.dumps(reply).encode()] if isinstance(reply, dict) else reply)

        do_GET = do_POST = do_PATCH = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*identity)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"{'https' if identity else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
