"""A real application under load, a job on the same file system, and what each of them got."""

from dataclasses import dataclass

from .applications import APPLICATIONS
from .file_systems import FILE_SYSTEMS
from .guest import CommandFailed, Guest
from .incidents import JOB_CGROUP
from .jobs import JOBS, TALLY
from .layouts import role_config
from .reliefd import Reliefd
from .served import Served, start_script
from .transactions import SLOW_SECONDS, due_between, p99_seconds, slow_percent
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


class Trial(Served):
    def __init__(self, guest: Guest, application: str, job: str, file_system: str = "ext4") -> None:
        super().__init__(guest, APPLICATIONS[application], FILE_SYSTEMS[file_system])
        self.job = JOBS[job]
        self.start_time = self._start_work = 0.0
        guest.write(TALLY, "")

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
        job = start_script(self.guest, "job.service", self.job.script(self.file_system.folder), "batch.slice")
        self.start_time = job.start_time
        return job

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
