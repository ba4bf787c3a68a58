"""The most that a fixed limit lets the batch job do without hurting web: the measure of work conservation."""

from dataclasses import dataclass

from daemons import CONTROLLER_PROPERTIES
from harness.guest import Guest
from harness.incidents import JOB_CGROUP
from play import work_per_second
from variants import Variant

STEP_SECONDS = 5

# From tight to loose. The short CPU period lets a job have more than the default one would.
SWEEPS = {
    "scan": ("memory.high", [f"{mb}M" for mb in (60, 150, 300, 450, 600, 750)]),
    "flood": ("io.max", [f"{{disk}} riops={count}" for count in range(200, 501, 40)]),
    "spin": ("cpu.max", [f"{percent * 200} 20000" for percent in range(35, 171, 15)]),
}


@dataclass(frozen=True)
class BestLimit:
    setting: str
    work_per_second: float


def find_best_limit(guest: Guest, variant: Variant) -> BestLimit:
    incident = variant.incident
    knob, settings = SWEEPS[incident.name]
    variant.prepare_host(guest)
    web = incident.start_web(guest)
    # Where the damage would outlast it, systemd sets the first limit, so the job never runs without one.
    first = {"scan": {"MemoryHigh": "60M"}, "spin": {"CPUQuota": "35%"}}.get(incident.name, {})
    batch = incident.start_batch(guest, CONTROLLER_PROPERTIES | first)
    harmless: list[BestLimit] = []

    for setting in settings:
        guest.write(f"{guest.cgroup_root}{JOB_CGROUP}/{knob}", setting.format(disk=guest.slow_disk_number()))
        if not harmless:
            web.wait_healthy(2)
        start_time = guest.now() + 1
        guest.wait_until(lambda: len(web.seconds(start_time)) > STEP_SECONDS, 60, "web's reports")
        if web.bad_seconds(start_time) == 0:
            work = work_per_second(batch, start_time, start_time + STEP_SECONDS)
            harmless.append(BestLimit(f"{knob} {setting.removeprefix('{disk} ')}", work))
        elif web.bad_seconds(start_time) > 1:  # one alone may be the emulator's hiccup
            break
    if not harmless:
        raise RuntimeError(f"web has bad seconds in {incident.name} under the tightest limit")
    return max(harmless, key=lambda limit: limit.work_per_second)
