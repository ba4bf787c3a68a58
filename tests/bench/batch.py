"""An incident's batch work: starting it, and what became of it."""

import enum
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from harness.crowd import start_crowd
from harness.file_systems import FILE_SYSTEMS
from harness.guest import Guest
from harness.jobs import TALLY
from harness.served import start_script
from harness.unit import Unit


class Work(enum.Enum):
    """Where a job's work shows."""

    REPORTS = enum.auto()
    DISK = enum.auto()
    TALLY = enum.auto()
    NOWHERE = enum.auto()


@dataclass(frozen=True)
class BatchJob:
    script: str  # for sh. ROOM_MB stands for the memory that the service's working set leaves
    name: str = "job"
    count: int = 1
    needed_endings: int = 0  # more are needless
    work: Work = Work.REPORTS
    properties: dict[str, str] = field(default_factory=dict)

    def start(self, guest: Guest, room_mb: int) -> list[Unit]:
        script = self.script.replace("ROOM_MB", str(room_mb))
        if self.count > 1:
            return start_crowd(guest, self.count, script.removeprefix("exec "))
        return [start_script(guest, f"{self.name}.service", script, "batch.slice", self.properties)]


def work_per_second(unit: Unit, start_time: float, end_time: float) -> float:
    """A job that was ended or frozen has done nothing since its last report."""
    before = [report for report in unit.reports() if report.time <= start_time][-1:]
    within = [report for report in unit.reports() if start_time < report.time <= end_time]
    if not within:
        return 0
    first, last = (before or within)[0], within[-1]
    until = last.time if end_time - last.time < 2 else end_time
    return (last.values["progress"] - first.values["progress"]) / max(until - first.time, 1)


class Batch:
    """Starts the jobs. The first one's work is measured."""

    def __init__(self, guest: Guest, jobs: Sequence[BatchJob], room_mb: int) -> None:
        self._guest = guest
        self._jobs = jobs
        guest.write(TALLY, "")
        self.mark_work()
        self.start_time = guest.now()
        self._units = [job.start(guest, room_mb) for job in jobs]

    def mark_work(self) -> None:
        self._mark_time, self._mark_work = self._guest.now(), self._total_work()

    def work_per_second(self, end_time: float) -> float:
        """Since the mark."""
        if self._jobs[0].work == Work.REPORTS:
            return sum(work_per_second(unit, self._mark_time, end_time) for unit in self._units[0])
        return (self._total_work() - self._mark_work) / (self._guest.now() - self._mark_time)

    def _total_work(self) -> float:
        if self._jobs[0].work == Work.DISK:
            return FILE_SYSTEMS["ext4"].written_mb(self._guest)
        return len(self._guest.read(TALLY)) if self._jobs[0].work == Work.TALLY else 0

    def has_been_gone_since(self, time: float) -> bool:
        """Judged by its silence first: asking the guest ten times a second would load it."""
        units = [unit for units in self._units for unit in units]
        return (
            all(job.work == Work.REPORTS for job in self._jobs)
            and all(unit.reports() and unit.reports()[-1].time < time for unit in units)
            and not any(unit.is_running() for unit in units)
        )

    def needless_endings(self) -> int:
        return sum(
            max(sum(not unit.is_running() for unit in units) - job.needed_endings, 0)
            for job, units in zip(self._jobs, self._units)
            if "Restart" not in job.properties
        )

    def kill(self) -> None:
        """A guest that thrashes takes minutes to run a command."""
        for unit in (unit for units in self._units for unit in units):
            with suppress(FileNotFoundError):
                unit.write("cgroup.kill", "1")
