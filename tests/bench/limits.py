"""The most that a fixed limit lets batch work do without hurting the service: its best harmless rate."""

from dataclasses import dataclass

from batch import Batch
from daemons import keep_controllers
from harness.guest import Guest
from scenarios import Scenario

STEP_SECONDS = 5


@dataclass(frozen=True)
class BestLimit:
    setting: str
    work_per_second: float


def find_best_limit(guest: Guest, scenario: Scenario, quiet_p99_seconds: float) -> BestLimit:
    assert scenario.sweep
    knob, values = scenario.sweep.knob, scenario.sweep.values
    scenario.prepare_host(guest)
    service = scenario.service.start(guest, quiet_p99_seconds)
    keep_controllers(guest)

    def set_limit(value: str) -> None:
        guest.write(
            f"{guest.cgroup_root}/batch.slice/{knob}", value.replace("DISK", guest.slow_disk_number())
        )

    guest.sleep_until(service.unit.start_time + scenario.least_age_seconds)
    set_limit(values[0])
    batch = Batch(guest, scenario.jobs, 0)
    harmless = []
    for value in values:
        set_limit(value)
        guest.sleep_until(guest.now() + (3 if value == values[0] else 1))
        batch.mark_work()
        start_time = guest.now()
        bad_seconds = sum(second.bad for second in service.watch(start_time, STEP_SECONDS, lambda _: False))
        if bad_seconds == 0:
            work = batch.work_per_second(start_time + STEP_SECONDS)
            harmless.append(BestLimit(f"{knob} {value.removeprefix('DISK ')}", work))
        elif bad_seconds > 1:  # one alone may be the emulator's hiccup
            break
    # Where even the tightest limit does harm, no rate is harmless.
    return max(harmless, key=lambda limit: limit.work_per_second, default=BestLimit("none", 0))
