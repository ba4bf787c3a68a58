"""Real servers that hold much more than they use, each with a client that asks for random pieces of it."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from .applications import CLIENT_LOG, NGINX_PORT, REDIS_PORT, wait_for
from .guest import SPARE_DISK, Guest
from .served import boot_epoch, start_script
from .transactions import Transaction, due_between, parse_log
from .unit import Unit

PIECE_BYTES = 128 * 1024
PIECES = 2400
RATE = 40
MB = 1 << 20

NGINX_CONFIG = f"""\
daemon off;
pid /run/nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp;
    uwsgi_temp_path /tmp; scgi_temp_path /tmp;
    server {{ listen 127.0.0.1:{NGINX_PORT}; root /slow; sendfile on; }}
}}
"""


def _start_nginx(guest: Guest) -> Unit:
    # Read twice, inside the unit: the pages are its own, and as active as those that it goes on using.
    read = f"dd if=/slow/web.data of=/dev/null bs={PIECE_BYTES} count={PIECES} status=none"
    guest.write("/run/nginx.conf", NGINX_CONFIG)
    guest.run("rm -f /run/nginx.pid")
    script = f"{read} && {read} && exec nginx -e stderr -c /run/nginx.conf"
    unit = guest.start_unit("store.service", ["sh", "-c", script])
    wait_for(guest, "test -s /run/nginx.pid", "nginx to listen")
    return unit


def start_redis_with_swap(guest: Guest) -> Unit:
    guest.run(f"mkswap {SPARE_DISK} 1048576 && swapon {SPARE_DISK}")
    options = f"--bind 127.0.0.1 --port {REDIS_PORT} --dir /tmp --enable-debug-command yes"
    unit = guest.start_unit("store.service", ["redis-server", *options.split(), "--save", ""])
    wait_for(guest, f"redis-cli -p {REDIS_PORT} ping | grep -q PONG", "Redis to answer")
    # With its header, a value then just fills one of the allocator's sizes.
    guest.run(f"redis-cli -p {REDIS_PORT} debug populate {PIECES} key {PIECE_BYTES - 64}", timeout=180)
    return unit


@dataclass(frozen=True)
class Server:
    start: Callable[[Guest], Unit]
    client_options: tuple[str, ...]


SERVERS = {
    "nginx": Server(
        _start_nginx,
        (
            *f"--port {NGINX_PORT} --stride {PIECE_BYTES}".split(),
            *("--expect", " 206 ", "--request", "GET /web.data HTTP/1.0\r\nRange: bytes=@-#\r\n\r\n"),
        ),
    ),
    "redis": Server(
        start_redis_with_swap,
        ("--port", str(REDIS_PORT), "--expect", "value:", "--request", "GET key:@\r\nQUIT\r\n"),
    ),
}


class Store:
    """Starts store.service, and a client that uses a third of it."""

    def __init__(self, guest: Guest, name: str) -> None:
        self.guest = guest
        self._server = SERVERS[name]
        self._logs: list[str] = []
        self._client: Unit | None = None
        self._boot_epoch = boot_epoch(guest)
        with guest.fast_disks():
            self.unit = self._server.start(guest)
        self.use(PIECES // 3)

    def use(self, pieces: int) -> None:
        self.hot_mb = pieces * PIECE_BYTES / MB
        self._logs.append(f"{CLIENT_LOG}-{pieces}")
        options = [*self._server.client_options, *f"--rate {RATE} --keys {pieces}".split()]
        script = "exec " + shlex.join(["paced", *options, "--log", self._logs[-1]])
        earlier, self._client = self._client, start_script(self.guest, f"client-{pieces}.service", script)
        if earlier:
            earlier.write("cgroup.kill", "1")
        self.guest.sleep_until(self.guest.now() + 1)

    def resident_mb(self) -> float:
        return int(self.unit.read("memory.current")) / MB

    def requests(self, start: float, end: float) -> list[Transaction]:
        """Of the present client."""
        if not (self._client and self._client.is_running()):
            raise RuntimeError("a request has failed")
        return due_between(parse_log(self.guest.read(self._logs[-1]), self._boot_epoch), start, end)
