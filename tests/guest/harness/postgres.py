"""Debian's PostgreSQL, from the guest's "full" flavour."""

from collections.abc import Callable, Sequence

from .guest import Guest
from .layouts import start_instance
from .unit import Unit

PROGRAMS = "/usr/lib/postgresql/15/bin"
TEMPLATE = "/var/tmp/postgres-template"  # outlives a test: initdb is slow under emulation
DATA = "/slow/scratch/postgres"

AS_OWNER = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
SERVER = [*AS_OWNER, f"{PROGRAMS}/postgres", "-D", DATA, "-k", "/tmp", "-c", "listen_addresses="]


def client(program: str, *arguments: str) -> list[str]:
    return [
        "env",
        "PGHOST=/tmp",
        "PGUSER=postgres",
        "PGDATABASE=postgres",
        f"{PROGRAMS}/{program}",
        *arguments,
    ]


def start_as_debian_does(guest: Guest, argv: Sequence[str]) -> Unit:
    # As for Debian's unit, the postmaster's children may die without systemd stopping the rest.
    return start_instance(
        guest, "postgresql@15-main.service", argv, "system-postgresql.slice", {"OOMPolicy": "continue"}
    )


def make_template(guest: Guest) -> str:
    """Returns the folder of an empty cluster."""
    initdb = " ".join([*AS_OWNER, f"{PROGRAMS}/initdb", "--no-sync", "--no-locale", TEMPLATE])
    guest.run(f"test -d {TEMPLATE} || {{ install -d -o postgres {TEMPLATE} && {initdb}; }}", timeout=300)
    return TEMPLATE


class Postgres:
    """Has `start` run the server on a new cluster on the slow disk, and returns once it answers."""

    def __init__(self, guest: Guest, start: Callable[[Guest, Sequence[str]], Unit] = start_as_debian_does):
        self.guest = guest
        with guest.fast_disks():
            make_template(guest)
            guest.run(f"cp -a {TEMPLATE} {DATA} && rm -f /tmp/.s.PGSQL.* && sync", timeout=120)
            self.unit = start(guest, SERVER)
            guest.wait_until(
                lambda: guest.run(client("pg_isready"), check=False).status == 0, 120, "PostgreSQL to answer"
            )

    def query(self, sql: str) -> str:
        return self.guest.run(client("psql", "--no-align", "--tuples-only", "-c", sql)).stdout.strip()
