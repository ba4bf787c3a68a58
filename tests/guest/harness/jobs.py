"""Everyday batch work, from Debian's own programs. Each runs round after round until it is stopped."""

import shlex
from dataclasses import dataclass

from .postgres import client

TALLY = "/dev/shm/tally"  # a job whose work is not writing adds a line for each piece of it

SOURCE = """seq 3 | sed 's/.*/void f&(int *v, int n) { while (n--) printf("%d", v[n] * & + rand()); }/'"""
RULE = f"%.o: ; gcc -O2 -include stdio.h -include stdlib.h -c source.c -o $@ && echo >> {TALLY}"
COMPILE = f"{SOURCE} > source.c && make --silent --always-make -r -j4 --eval='{RULE}' $(seq -f %g.o 40)"
PACK = f"tar -c --checkpoint=100 --checkpoint-action=exec='echo >> {TALLY}' -C /usr lib | xz -1 -T2 > lib.txz"


@dataclass(frozen=True)
class Job:
    command: str  # one round: a line of sh, run in the folder that it shares with the application
    tallies: str = ""  # what a line of TALLY stands for. Without it, work is what reached the disk
    only_beside: str = ""  # the application that it needs

    def script(self, folder: str = "/slow/scratch") -> str:
        """It ends if a round ever fails."""
        return f"cd {folder}; while {self.command}; do :; done"

    @property
    def work_unit(self) -> str:
        return self.tallies or "MB"


JOBS = {
    "dd": Job("dd if=/dev/zero of=zeros bs=1M count=2000 status=none"),
    "cp": Job("cp /slow/web.data copy"),
    "rsync": Job("rm -rf tree && rsync -a /usr/lib/ tree"),
    "tar-xz": Job(PACK, tallies="MB packed"),
    "pg_dump": Job(shlex.join(client("pg_dump", "--file=dump.sql")), only_beside="postgres"),
    "pg_basebackup": Job(
        "rm -rf backup && " + shlex.join(client("pg_basebackup", "--pgdata=backup", "--checkpoint=fast")),
        only_beside="postgres",
    ),
    "compile": Job(COMPILE, tallies="objects"),
}
