"""Real servers that hold much more than they use, each with a client that asks for random pieces of it."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from .agent import USEC_PER_SEC
from .applications import CLIENT_LOG, wait_for
from .guest import SPARE_DISK, Guest
from .served import boot_epoch, start_script
from .transactions import Transaction, due_between, parse_log
from .unit import Unit

PIECE_BYTES = 128 * 1024
PIECES = 2400
RATE = 40
MB = 1 << 20

NGINX_CONFIG = """\
daemon off;
pid /run/NAME.pid;
error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp;
    uwsgi_temp_path /tmp; scgi_temp_path /tmp;
    server { listen 127.0.0.1:PORT; root /slow; sendfile on; }
}
"""


@dataclass(frozen=True)
class Instance:
    name: str
    port: int
    file: str
    offset_usec: int  # of its client's requests


STORE = Instance("store", 8100, "web.data", 0)
# Its requests fall midway between the other's, so that neither waits for the other.
TWIN = Instance("twin", 8101, "scan.data", USEC_PER_SEC // RATE // 2)


def _start_nginx(guest: Guest, instance: Instance) -> Unit:
    name = instance.name
    # Read twice, inside the unit: the pages are its own, and as active as those that it goes on using.
    read = f"dd if=/slow/{instance.file} of=/dev/null bs={PIECE_BYTES} count={PIECES} status=none"
    guest.write(f"/run/{name}.conf", NGINX_CONFIG.replace("NAME", name).replace("PORT", str(instance.port)))
    guest.run(f"rm -f /run/{name}.pid")
    script = f"{read} && {read} && exec nginx -e stderr -c /run/{name}.conf"
    unit = guest.start_unit(f"{name}.service", ["sh", "-c", script])
    wait_for(guest, f"test -s /run/{name}.pid", "nginx to listen")
    return unit


def _start_redis_with_swap(guest: Guest, instance: Instance) -> Unit:
    guest.run(
        f"grep -q {SPARE_DISK} /proc/swaps || {{ mkswap {SPARE_DISK} 1048576 && swapon {SPARE_DISK}; }}"
    )
    options = f"--bind 127.0.0.1 --port {instance.port} --dir /tmp --enable-debug-command yes"
    unit = guest.start_unit(f"{instance.name}.service", ["redis-server", *options.split(), "--save", ""])
    wait_for(guest, f"redis-cli -p {instance.port} ping | grep -q PONG", "Redis to answer")
    # With its header, a value then just fills one of the allocator's sizes.
    guest.run(f"redis-cli -p {instance.port} debug populate {PIECES} key {PIECE_BYTES - 64}", timeout=180)
    return unit


@dataclass(frozen=True)
class Server:
    start: Callable[[Guest, Instance], Unit]
    request: str
    expected: str
    stride: int = 1

    def client_script(self, instance: Instance, rate: int, pieces: int, log: str) -> str:
        numbers = f"--port {instance.port} --offset-usec {instance.offset_usec} --stride {self.stride}"
        numbers += f" --rate {rate} --keys {pieces}"
        texts = ["--request", self.request.replace("FILE", instance.file), "--expect", self.expected]
        return "exec " + shlex.join(["paced", *numbers.split(), *texts, "--log", log])


SERVERS = {
    "nginx": Server(_start_nginx, "GET /FILE HTTP/1.0\r\nRange: bytes=@-#\r\n\r\n", " 206 ", PIECE_BYTES),
    "redis": Server(_start_redis_with_swap, "GET key:@\r\nQUIT\r\n", "value:"),
}


class Store:
    """Starts a server, and a client that uses a third of it."""

    def __init__(self, guest: Guest, name: str, instance: Instance = STORE) -> None:
        self.guest = guest
        self._server = SERVERS[name]
        self._instance = instance
        self._logs: list[str] = []
        self._client: Unit | None = None
        self._boot_epoch = boot_epoch(guest)
        with guest.fast_disks():
            self.unit = self._server.start(guest, instance)
        self.use(PIECES // 3)

    def use(self, pieces: int) -> None:
        name = f"{self._instance.name}-{pieces}"
        self.hot_mb = pieces * PIECE_BYTES / MB
        self._logs.append(f"{CLIENT_LOG}-{name}")
        script = self._server.client_script(self._instance, RATE, pieces, self._logs[-1])
        earlier, self._client = self._client, start_script(self.guest, f"client-{name}.service", script)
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
