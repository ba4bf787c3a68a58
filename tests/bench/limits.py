"""The most that a fixed limit lets batch work do without hurting the service: its best harmless rate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from batch import Batch, Work
from daemons import keep_controllers
from harness.guest import Guest
from scenarios import Scenario
from services import Running

STEP_SECONDS = 5


@dataclass(frozen=True)
class BestLimit:
    setting: str
    work_per_second: float


def _set_limit(guest: Guest, scenario: Scenario, value: str) -> None:
    assert scenario.sweep
    path = f"{guest.cgroup_root}/batch.slice/{scenario.sweep.knob}"
    guest.write(path, value.replace("DISK", guest.slow_disk_number()))


def _start(guest: Guest, scenario: Scenario, quiet_p99_seconds: float, value: str) -> tuple[Running, Batch]:
    scenario.prepare_host(guest)
    service = scenario.service.start(guest, quiet_p99_seconds)
    keep_controllers(guest)
    guest.sleep_until(service.unit.start_time + scenario.least_age_seconds)
    _set_limit(guest, scenario, value)
    return service, Batch(guest, scenario.jobs, 0)


def _sweep(guest: Guest, scenario: Scenario, quiet_p99_seconds: float) -> dict[str, float]:
    """The rate of work under each limit that was harmless."""
    assert scenario.sweep
    values = scenario.sweep.values
    service, batch = _start(guest, scenario, quiet_p99_seconds, values[0])
    harmless = {}
    for value in values:
        _set_limit(guest, scenario, value)
        guest.sleep_until(guest.now() + (3 if value == values[0] else 1))
        batch.mark_work()
        start_time = guest.now()
        bad_seconds = sum(second.bad for second in service.watch(start_time, STEP_SECONDS, lambda _: False))
        if bad_seconds == 0:
            harmless[value] = batch.work_per_second(start_time + STEP_SECONDS)
        elif bad_seconds > 1:  # one alone may be the emulator's hiccup
            break
    return harmless


def _rate_of_whole_run(guest: Guest, scenario: Scenario, quiet_p99_seconds: float, value: str) -> float:
    service, batch = _start(guest, scenario, quiet_p99_seconds, value)
    service.watch(batch.start_time, scenario.seconds, lambda _: False)
    return batch.work_per_second(batch.start_time + scenario.seconds)


def find_best_limit(
    in_fresh_guest: Callable[..., Any], scenario: Scenario, quiet_p99_seconds: float
) -> BestLimit:
    assert scenario.sweep
    harmless: dict[str, float] = in_fresh_guest(lambda guest: _sweep(guest, scenario, quiet_p99_seconds))
    if not harmless:
        return BestLimit("none", 0)
    value = max(harmless, key=lambda value: harmless[value])
    work = harmless[value]
    # A real job has phases, so one step says little of its rate across a run.
    if scenario.jobs[0].work != Work.REPORTS:
        work = in_fresh_guest(lambda guest: _rate_of_whole_run(guest, scenario, quiet_p99_seconds, value))
    return BestLimit(f"{scenario.sweep.knob} {value.removeprefix('DISK ')}", work)
