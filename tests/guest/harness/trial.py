"""A real application under load, a job on the same file system, and what each of them got."""

from dataclasses import dataclass

from .applications import APPLICATIONS, CLIENT_FOLDER, CLIENT_LOG
from .file_systems import FILE_SYSTEMS
from .guest import CommandFailed, Guest
from .incidents import JOB_CGROUP
from .jobs import JOBS, TALLY
from .layouts import role_config
from .reliefd import Reliefd
from .transactions import (
    SLOW_SECONDS,
    Transaction,
    due_between,
    p99_seconds,
    parse_log,
    slow_percent,
    with_unfinished,
)
from .unit import Unit

CALM_SECONDS = 2

# What each role's operator adds, beside the application's name.
ROLES = {
    "database": "",
    "server": "[group batch]\ncgroups += batch.slice/*\nallow = throttle, freeze, terminate, kill\n",
}


@dataclass(frozen=True)
class Figures:
    slow_percent: float
    p99_seconds: float
    work: float  # in the job's work_unit
    slow_by_second: list[int]


class Trial:
    """Starts the application and its clients on a guest that was just reset."""

    def __init__(self, guest: Guest, application: str, job: str, file_system: str = "ext4") -> None:
        self.guest = guest
        self.application = APPLICATIONS[application]
        self.job = JOBS[job]
        self.file_system = FILE_SYSTEMS[file_system]
        self.start_time = self._start_work = 0.0
        clock = guest.run("date +%s.%N")
        self._boot_epoch = float(clock.stdout) - clock.time
        guest.write(CLIENT_LOG, "")
        guest.write(TALLY, "")
        with guest.fast_disks():
            self.file_system.prepare(guest)
            self.server = self.application.start(guest, self.file_system.folder)
            # Clients are neither protected nor batch work.
            scripts = {"client.service": self.application.client, "load.service": self.application.load}
            self.clients = [self._start_script(name, script) for name, script in scripts.items() if script]
            guest.wait_until(lambda: "\n" in guest.read(CLIENT_LOG), 60, "the first transaction")

    def _start_script(self, name: str, script: str, slice: str = "system.slice") -> Unit:
        """From a file, as systemd would expand the dollar signs in a command line."""
        self.guest.write(f"{CLIENT_FOLDER}/{name}.sh", script)
        return self.guest.start_unit(name, ["sh", f"{CLIENT_FOLDER}/{name}.sh"], slice)

    def start_reliefd(self, role: str, more: str = "") -> None:
        protected = f"[group protected]\ncgroups += {self.server.name}\n"
        Reliefd(self.guest).start(role_config(role, protected + ROLES[role] + more))

    def start_oracle(self, bytes_per_second: int) -> Unit:
        """It limits the job's writes at the application's first stall, and reports when."""
        argv = [
            "oracle",
            "--cgroup",
            self.server.cgroup,
            "--io-msec",
            "150",
            "--knob",
            f"{JOB_CGROUP}/io.max",
        ]
        argv += ["--value", f"{self.file_system.disk_number(self.guest)} wbps={bytes_per_second}"]
        oracle = self.guest.start_unit("oracle.service", argv, "batch.slice", {"IOAccounting": "yes"})
        self.guest.wait_until(oracle.reports, 30, "the oracle")
        return oracle

    def start_job(self) -> Unit:
        """Once the application is calm. The unit ends if a round ever fails."""
        self.wait_calm(CALM_SECONDS)
        self._start_work = self._work()
        script = f"cd {self.file_system.folder}; while {self.job.command}; do :; done"
        job = self._start_script("job.service", script, "batch.slice")
        self.start_time = job.start_time
        return job

    def transactions(self) -> list[Transaction]:
        """All that have been due so far."""
        now = self.guest.now()
        return with_unfinished(parse_log(self.guest.read(CLIENT_LOG), self._boot_epoch), now)

    def wait_calm(self, seconds: float, timeout: float = 60) -> None:
        """Waits for that long a time, from now on, with no slow transaction."""

        def is_calm() -> bool:
            self.guest.sleep_until(self.guest.now() + 0.5)
            end = self.guest.now()
            return slow_percent(due_between(self.transactions(), end - seconds, end)) == 0

        self.guest.sleep_until(self.guest.now() + seconds - 0.5)
        self.guest.wait_until(is_calm, timeout, f"{self.application.title} to be calm for {seconds:g} s")

    def measure(self, seconds: int, from_now: bool = False) -> Figures:
        """Of the job's first seconds, or of the next ones."""
        start, start_work = (
            (self.guest.now(), self._work()) if from_now else (self.start_time, self._start_work)
        )
        end = start + seconds
        self.guest.sleep_until(end)
        work = self._work() - start_work
        self.guest.sleep_until(end + SLOW_SECONDS)
        due = due_between(self.transactions(), start, end)
        for unit in self.clients:
            if not unit.is_running():
                raise CommandFailed(f"{unit.name} has ended:\n{self.output_of(unit)}")
        by_second = (due_between(due, start + second, start + second + 1) for second in range(seconds))
        counts = [sum(transaction.slow for transaction in second) for second in by_second]
        return Figures(slow_percent(due), p99_seconds(due), work, counts)

    def output_of(self, unit: Unit) -> str:
        return self.guest.run(f"journalctl --lines=10 --output=cat --unit={unit.name}").stdout

    def _work(self) -> float:
        return len(self.guest.read(TALLY)) if self.job.tallies else self.file_system.written_mb(self.guest)
