"""The protected services, each of which tells how many of a second's requests were on time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from harness.applications import APPLICATIONS, CLIENT_LOG, Application
from harness.cold_memory import PIECES, SERVERS, STORE
from harness.file_systems import FILE_SYSTEMS
from harness.guest import Guest
from harness.served import Served
from harness.transactions import RATE, due_between, p99_seconds
from harness.unit import Unit
from harness.web import Second, Web

QUIET_SECONDS = 60
DEADLINE_PER_QUIET_P99 = 10
WEB_SIZE_FILE = "/dev/shm/web-size"


class Running(Protocol):
    unit: Unit

    def wait_healthy(self, count: int) -> None:
        """For that many good seconds in a row."""

    def watch(self, start_time: float, count: int, is_over: Callable[[list[Second]], bool]) -> list[Second]:
        """That many seconds. It may return fewer once `is_over` says so."""


class RunningWeb(Web):
    def watch(self, start_time: float, count: int, is_over: Callable[[list[Second]], bool]) -> list[Second]:
        def outcome() -> list[Second] | None:
            seconds = self.seconds(start_time)[:count]
            return seconds if len(seconds) == count or is_over(seconds) else None

        try:
            return self.guest.wait_until(outcome, count + 10, "web's reports")
        except TimeoutError:
            # It was killed, or too starved to report: it served nothing.
            seconds = self.seconds(start_time)
            return seconds + [Second(start_time + number + 1, 0) for number in range(len(seconds), count)]


class RunningApplication(Served):
    def __init__(self, guest: Guest, application: Application, deadline_seconds: float) -> None:
        super().__init__(guest, application, FILE_SYSTEMS["ext4"])
        self.unit = self.server
        self._deadline_seconds = deadline_seconds

    def wait_healthy(self, count: int) -> None:
        self.wait_calm(count)

    def watch(self, start_time: float, count: int, is_over: Callable[[list[Second]], bool]) -> list[Second]:
        """Always to the end: reading the log meanwhile would load the guest."""
        self.guest.sleep_until(start_time + count + self._deadline_seconds + 0.2)
        transactions = self.transactions()

        def second(end_time: float) -> Second:
            due = due_between(transactions, end_time - 1, end_time)
            late = sum(transaction.seconds > self._deadline_seconds for transaction in due)
            return Second(end_time, 100 * (len(due) - late) // len(due) if due else 100)

        return [second(start_time + number + 1) for number in range(count)]


@dataclass(frozen=True)
class Service:
    """web, unless it names an application. The sizes are what the expert and the tuned peers are told."""

    application: str = ""
    cache_mb: int = 350
    heap_mb: int = 0
    web_arguments: str = ""
    web_properties: dict[str, str] = field(default_factory=dict)

    def start(self, guest: Guest, quiet_p99_seconds: float) -> Running:
        if self.application:
            return RunningApplication(
                guest, BENCH_APPLICATIONS[self.application], DEADLINE_PER_QUIET_P99 * quiet_p99_seconds
            )
        guest.write(WEB_SIZE_FILE, str(self.cache_mb))
        return RunningWeb(
            guest, ["--size-file", WEB_SIZE_FILE, *self.web_arguments.split()], self.web_properties
        )


BENCH_APPLICATIONS = APPLICATIONS | {
    "redis-cache": Application(
        "Redis",
        lambda guest, folder: SERVERS["redis"].start(guest, STORE),
        SERVERS["redis"].client_script(STORE, RATE, PIECES, CLIENT_LOG),
    )
}

POSTGRES = Service("postgres", cache_mb=100, heap_mb=80)
NGINX = Service("nginx", cache_mb=10, heap_mb=10)
REDIS = Service("redis-cache", cache_mb=10, heap_mb=320)


def measure_quiet_p99_seconds(guest: Guest, application: str) -> float:
    running = RunningApplication(guest, BENCH_APPLICATIONS[application], 0)
    running.wait_calm(5)
    start_time = guest.now()
    guest.sleep_until(start_time + QUIET_SECONDS + 1)
    return p99_seconds(due_between(running.transactions(), start_time, start_time + QUIET_SECONDS))


def resize_web(guest: Guest, web: Unit, size_mb: int) -> None:
    """What it now uses is read first, in its own cgroup."""
    read = f"dd if=/slow/web.data of=/dev/null bs=1M count={size_mb} status=none"
    with guest.fast_disks():
        guest.run(f"echo 0 > {guest.cgroup_root}{web.cgroup}/cgroup.procs && {read} && {read}", timeout=120)
    guest.write(WEB_SIZE_FILE, str(size_mb))
