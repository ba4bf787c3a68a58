"""Healthy work that keeps the CPUs, the page cache and the slow disk busy until it is stopped."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .guest import Guest
from .postgres import Postgres, client
from .unit import Unit

Place = Callable[[Guest, Sequence[str]], Unit]

FOLDER = "/slow/scratch"
MARK = "/run/busy-work-mark"

SOURCE = "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(
    f'void sum{n}(int *v, int n) {{ while (n--) printf("%d", v[n] * {n} + rand()); }}\n' for n in range(20)
)
MAKEFILE = "all: one.o two.o\none.o two.o: source.c\n\tgcc -O2 -c $< -o $@\n"


@dataclass(frozen=True)
class Work:
    unit: Unit
    output: str  # a file that changes as work gets done

    def wait_progress(self, timeout: float = 180) -> None:
        """Waits for work done from now on."""
        guest = self.unit.guest
        guest.write(MARK, "now")
        guest.wait_until(
            lambda: guest.run(f"sleep 0.5; test {self.output} -nt {MARK}", check=False).status == 0,
            timeout,
            f"{self.unit.name} to make progress",
        )


def _repeat(guest: Guest, place: Place, command: str, output: str) -> Work:
    """The unit ends if the command ever fails."""
    return Work(place(guest, ["sh", "-c", f"cd {FOLDER}; while {command}; do :; done"]), output)


def start_compile(guest: Guest, place: Place) -> Work:
    guest.write(f"{FOLDER}/source.c", SOURCE)
    guest.write(f"{FOLDER}/Makefile", MAKEFILE)
    return _repeat(guest, place, "make --silent --always-make --jobs=2", f"{FOLDER}/one.o")


def start_copy(guest: Guest, place: Place) -> Work:
    """The copy is larger than RAM, so the kernel has to reclaim."""
    return _repeat(guest, place, "cat /slow/web.data /slow/web.data /slow/web.data > copy", f"{FOLDER}/copy")


def start_pgbench(postgres: Postgres, place: Place) -> Work:
    guest = postgres.guest
    with guest.fast_disks():
        guest.run(client("pgbench", "--initialize", "--init-steps=dtGp"), timeout=180)
    bench = shlex.join(client("pgbench", "--no-vacuum", "--client=4", "--transactions=5"))
    return _repeat(
        guest, place, f"{bench} > /run/pgbench.log && touch /run/pgbench.done", "/run/pgbench.done"
    )
