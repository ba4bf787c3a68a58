"""One incident against one daemon."""

from dataclasses import dataclass

from batch import Batch
from daemons import Daemon
from harness.agent import USEC_PER_SEC, GuestLost
from harness.guest import Guest
from harness.large_host import unit_cpu_seconds
from harness.reliefd import Reliefd
from harness.web import Second
from scenarios import Scenario
from services import Running, resize_web

LEAD_SECONDS = 4
DRIFT_SECONDS = 10
RECOVERED_SECONDS = 5
SPARE_MB = 70  # that a job which needs all the room leaves to the rest of the host

# The share of a tenth of a second from which the service counts as stalled, by the incident's cause.
STALL_PERCENTS = {"memory": "--memory 10 --io 30", "io": "--io 30", "cpu": "--cpu 30"}


@dataclass(frozen=True)
class Run:
    on_time_percents: list[int]  # each second from batch's start; fewer if batch ended and all was well
    bad_seconds: int
    acted: bool
    action_seconds: float | None  # from the start of the stall; 0 for an action before any stall
    needless_kills: int
    oom_kills: int
    work_per_second: float
    cpu_percent: float  # reliefd's own
    is_right: bool
    journal: list[str]


def has_recovered(seconds: list[Second]) -> bool:
    return len(seconds) >= RECOVERED_SECONDS and not any(
        second.bad for second in seconds[-RECOVERED_SECONDS:]
    )


def _stall_start(onsets: list[float], seconds: list[Second], actions: list[float]) -> float | None:
    """The stall that led to the first action or the first bad second, not a hiccup before it."""
    noticed = min([*actions[:1], *(second.end_time for second in seconds if second.bad)], default=0)
    return max((time for time in onsets if time < noticed), default=None)


def _drift(guest: Guest, scenario: Scenario, service: Running) -> int:
    """Returns the MB that the service's working set then leaves."""
    cache_mb = scenario.service.cache_mb
    if drift := scenario.drift:
        if drift.web_mb:
            resize_web(guest, service.unit, cache_mb := drift.web_mb)
        guest.change_slow_disk(drift.disk_speed)
        guest.sleep_until(guest.now() + DRIFT_SECONDS)
    return guest.meminfo_mb()["MemAvailable"] - cache_mb - SPARE_MB


def play(guest: Guest, scenario: Scenario, daemon: Daemon, quiet_p99_seconds: float = 0) -> Run:
    idle_units = scenario.prepare_host(guest)
    service = scenario.service.start(guest, quiet_p99_seconds)
    onset_argv = ["onset", "--cgroup", service.unit.cgroup]
    onset_argv += [word for remedy in scenario.remedies for word in STALL_PERCENTS[remedy.cause].split()]
    onset = guest.start_unit("onset.service", onset_argv, slice="harness.slice")
    daemon.start(guest, scenario, service.unit)
    room_mb = _drift(guest, scenario, service)
    guest.sleep_until(service.unit.start_time + scenario.least_age_seconds - LEAD_SECONDS)
    service.wait_healthy(LEAD_SECONDS)

    def cpu_seconds() -> float:
        return unit_cpu_seconds(guest, daemon.unit) if daemon.unit else 0

    start_cpu_seconds = cpu_seconds()
    batch = Batch(guest, scenario.jobs, room_mb)
    start_time, end_time = batch.start_time, batch.start_time + scenario.seconds
    seconds = service.watch(
        start_time,
        scenario.seconds,
        lambda seconds: has_recovered(seconds)
        and batch.has_been_gone_since(seconds[-1].end_time - RECOVERED_SECONDS),
    )
    oom_kills = sum(kill.time <= end_time for kill in guest.oom_kills())
    recovered = has_recovered(seconds)
    try:
        cpu_percent = 100 * (cpu_seconds() - start_cpu_seconds) / (guest.now() - start_time)
        work = batch.work_per_second(end_time)
        needless_kills = sum(not unit.is_running() for unit in (service.unit, *idle_units))
        needless_kills += batch.needless_endings()
        batch.kill()
        actions = [action for action in daemon.finish(guest) if start_time <= action.time <= end_time]
    except GuestLost:
        if recovered:
            raise
        # It has locked up, which is a result. What the daemon did in there stays unknown.
        guest.reusable = False
        cpu_percent, work, needless_kills, actions = 0, 0, 0, []

    # A job that restarts shows nothing of an ending afterwards.
    if not any(job.needed_endings for job in scenario.jobs):
        needless_kills = max(needless_kills, any(action.is_ending for action in actions))
    times = sorted(action.time for action in actions)
    onsets = [report.values["stall_usec"] / USEC_PER_SEC for report in onset.reports()[1:]]
    stall_time = _stall_start(onsets, seconds, times)
    return Run(
        on_time_percents=[second.on_time_percent for second in seconds],
        bad_seconds=sum(second.bad for second in seconds),
        acted=bool(actions),
        action_seconds=times[0] - min(stall_time or times[0], times[0]) if times else None,
        needless_kills=int(needless_kills),
        oom_kills=oom_kills,
        work_per_second=work,
        cpu_percent=cpu_percent,
        is_right=recovered and not (needless_kills or oom_kills or (actions and scenario.is_harmless)),
        journal=[
            f"{entry.time - start_time:6.2f} {entry.message}"
            for entry in Reliefd(guest).events()
            if entry.time <= end_time
        ],
    )
