"""Debian's own servers, each with its data in a given folder and a client that keeps to a schedule."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from .guest import Guest
from .postgres import AS_OWNER, PROGRAMS, client, make_template, start_as_debian_does
from .transactions import RATE
from .unit import Unit

# In memory, so that the slow disk does not hold up the client. guest-reset empties it.
CLIENT_FOLDER = "/dev/shm"
CLIENT_LOG = f"{CLIENT_FOLDER}/transactions"

PGBENCH_TEMPLATE = "/var/tmp/pgbench-template"  # outlives a test, as filling it is slow
POSTGRES_OPTIONS = "-k /tmp -c listen_addresses= -c shared_buffers=64MB"

REDIS_PORT = 6379
NGINX_PORT = 8080

# directio stands for a site that is larger than the page cache.
NGINX_CONFIG = """\
daemon off;
pid /run/nginx.pid;
error_log stderr;
worker_processes 2;
events {{}}
http {{
    access_log {folder}/access.log;
    client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp;
    uwsgi_temp_path /tmp; scgi_temp_path /tmp;
    server {{ listen 127.0.0.1:{port}; root {folder}; directio 4k; directio_alignment 4k; }}
}}
"""


@dataclass(frozen=True)
class Application:
    title: str
    start: Callable[[Guest, str], Unit]  # returns once it answers
    client: str  # a line of sh, which logs each transaction to CLIENT_LOG
    load: str = ""  # more work for the server, which is not timed


def wait_for(guest: Guest, command: str, what: str) -> None:
    guest.wait_until(lambda: guest.run(f"sleep 0.2; {command}", check=False).status == 0, 120, what)


def _start_postgres_on(guest: Guest, data: str, template: str) -> Unit:
    # Copied inside the unit, so that the cached pages are the database's own.
    server = f"{shlex.join(AS_OWNER)} {PROGRAMS}/postgres -D {data} {POSTGRES_OPTIONS}"
    script = f"rm -f /tmp/.s.PGSQL.* && cp -a {template} {data} && sync -f {data} && exec {server}"
    unit = start_as_debian_does(guest, ["sh", "-c", script])
    ready = shlex.join(client("pg_isready"))
    wait_for(guest, f"grep -qs ^ready {data}/postmaster.pid && {ready}", "PostgreSQL to answer")
    return unit


def _make_pgbench_template(guest: Guest) -> None:
    draft = f"{PGBENCH_TEMPLATE}.new"
    unit = _start_postgres_on(guest, draft, make_template(guest))
    guest.run(client("pgbench", "--initialize", "--scale=4", "--quiet"), timeout=300)
    guest.run([*AS_OWNER, f"{PROGRAMS}/pg_ctl", "stop", "-D", draft], timeout=120)
    unit.wait_ended()
    guest.run(["mv", draft, PGBENCH_TEMPLATE])


def start_postgres(guest: Guest, folder: str) -> Unit:
    if guest.run(["test", "-d", PGBENCH_TEMPLATE], check=False).status != 0:
        _make_pgbench_template(guest)
    return _start_postgres_on(guest, f"{folder}/postgres", PGBENCH_TEMPLATE)


def start_redis(guest: Guest, folder: str) -> Unit:
    options = f"--bind 127.0.0.1 --port {REDIS_PORT} --dir {folder} --appendonly yes --appendfsync always"
    unit = guest.start_unit("redis.service", ["redis-server", *options.split()])
    wait_for(guest, f"redis-cli -p {REDIS_PORT} ping | grep -q PONG", "Redis to answer")
    return unit


def start_nginx(guest: Guest, folder: str) -> Unit:
    guest.write("/run/nginx.conf", NGINX_CONFIG.format(folder=folder, port=NGINX_PORT))
    guest.write("/run/pause.lua", "function delay() return 100 end\n")
    guest.run(f"rm -f /run/nginx.pid && head -c 16K /dev/urandom > {folder}/page && sync -f {folder}")
    # Not nginx.service: systemd refuses a transient unit with the name of an installed one.
    unit = guest.start_unit("nginx-site.service", "nginx -e stderr -c /run/nginx.conf".split())
    wait_for(guest, "test -s /run/nginx.pid", "nginx to listen")
    return unit


def _paced(port: int, request: str, expected: str) -> str:
    options = ["--port", str(port), "--rate", str(RATE), "--request", request, "--expect", expected]
    return "exec " + shlex.join(["paced", *options, "--log", CLIENT_LOG])


def _pgbench() -> str:
    """pgbench puts its PID into the log's name."""
    options = f"-n -N -c 4 -R {RATE} -T 86400 -l --log-prefix={CLIENT_LOG}"
    return (
        f"ln -s {CLIENT_LOG} {CLIENT_LOG}.$$ && export LD_PRELOAD=/usr/local/bin/line-buffered.so"
        f" && exec {shlex.join(client('pgbench', *options.split()))}"
    )


APPLICATIONS = {
    "postgres": Application("PostgreSQL", start_postgres, _pgbench()),
    "redis": Application(
        "Redis",
        start_redis,
        _paced(REDIS_PORT, "INCR visits\r\nQUIT\r\n", ":"),
        # In bursts: it has no option for a rate, and flat out it would fill the disk's queue by itself.
        f"while redis-benchmark -p {REDIS_PORT} -q -t set,get -r 10000 -n 40 -c 4; do sleep 1; done",
    ),
    "nginx": Application(
        "nginx",
        start_nginx,
        _paced(NGINX_PORT, "GET /page HTTP/1.0\r\n\r\n", " 200 "),
        f"exec wrk -t 1 -c 2 -d 24h -s /run/pause.lua http://127.0.0.1:{NGINX_PORT}/page",
    ),
}
