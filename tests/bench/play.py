"""One incident against one daemon."""

from dataclasses import dataclass

from daemons import Daemon
from harness.agent import USEC_PER_SEC, GuestLost
from harness.guest import Guest
from harness.incidents import Outcome
from harness.reliefd import Reliefd
from harness.unit import Unit
from harness.web import WEB_CGROUP, Second, Web
from variants import Variant

LEAD_SECONDS = 4
BATCH_SECONDS = 46
RECOVERED_SECONDS = 5

# The share of a tenth of a second from which web counts as stalled, by the incident's cause.
STALL_PERCENTS = {"memory": "--memory 10 --io 30", "io": "--io 30", "cpu": "--cpu 30", None: ""}


@dataclass(frozen=True)
class Run:
    on_time_percents: list[int]  # each second from batch's start; fewer if batch ended and web recovered
    bad_seconds: int
    late_requests: int
    acted: bool
    action_seconds: float | None  # from the start of the stall; 0 for an action before any stall
    recovery_seconds: float | None  # from the start of the stall; None: web has not recovered
    needless_kills: int
    oom_kills: int
    work_per_second: float
    is_right: bool
    journal: list[str]


def work_per_second(unit: Unit, start_time: float, end_time: float) -> float:
    """A job that was ended or frozen has done nothing since its last report."""
    before = [report for report in unit.reports() if report.time <= start_time][-1:]
    within = [report for report in unit.reports() if start_time < report.time <= end_time]
    if not within:
        return 0
    first, last = (before or within)[0], within[-1]
    until = last.time if end_time - last.time < 2 else end_time
    return (last.values["progress"] - first.values["progress"]) / max(until - first.time, 1)


def has_recovered(seconds: list[Second]) -> bool:
    return len(seconds) >= RECOVERED_SECONDS and not any(
        second.bad for second in seconds[-RECOVERED_SECONDS:]
    )


def _watch(guest: Guest, web: Web, batch: Unit, start_time: float) -> list[Second]:
    def outcome() -> list[Second] | None:
        seconds = web.seconds(start_time)[:BATCH_SECONDS]
        reports = batch.reports()
        # Judged by its silence first: asking the guest ten times a second would load it.
        is_silent = bool(seconds and reports) and seconds[-1].end_time - reports[-1].time > RECOVERED_SECONDS
        if len(seconds) == BATCH_SECONDS or (is_silent and has_recovered(seconds) and not batch.is_running()):
            return seconds
        return None

    try:
        return guest.wait_until(outcome, BATCH_SECONDS + 10, "web's reports")
    except TimeoutError:
        # web was killed, or too starved to report: it served nothing.
        seconds = web.seconds(start_time)
        return seconds + [Second(start_time + number + 1, 0) for number in range(len(seconds), BATCH_SECONDS)]


def _stall_start(onsets: list[float], seconds: list[Second], actions: list[float]) -> float | None:
    """The stall that led to the first action or the first bad second, not a hiccup before it."""
    noticed = min([*actions[:1], *(second.end_time for second in seconds if second.bad)], default=0)
    return max((time for time in onsets if time < noticed), default=None)


def play(guest: Guest, variant: Variant, daemon: Daemon) -> Run:
    incident = variant.incident
    bystanders = variant.prepare_host(guest)
    web = incident.start_web(guest)
    onset_argv = ["onset", "--cgroup", WEB_CGROUP, *STALL_PERCENTS[incident.cause].split()]
    onset = guest.start_unit("onset.service", onset_argv, slice="harness.slice")
    daemon.start(guest, incident)
    web.wait_healthy(LEAD_SECONDS)
    batch = incident.start_batch(guest)
    start_time = guest.wait_until(batch.reports, 60, "batch to start")[0].time

    seconds = _watch(guest, web, batch, start_time)
    end_time = start_time + BATCH_SECONDS
    oom_kills = sum(kill.time <= end_time for kill in guest.oom_kills())
    spared = [web.unit, *bystanders] + ([] if incident.outcome == Outcome.ENDED else [batch])
    work = work_per_second(batch, start_time, end_time)
    try:
        needless_kills = sum(not unit.is_running() for unit in spared)
        # A guest that thrashes takes minutes to run a command.
        if batch.is_running():
            batch.write("cgroup.kill", "1")
        actions = [time for time in daemon.finish(guest) if time <= end_time]
    except GuestLost:
        if has_recovered(seconds):
            raise
        # It has locked up, which is a result. What the daemon did in there stays unknown.
        guest.reusable = False
        needless_kills, actions = 0, []

    onsets = [report.values["stall_usec"] / USEC_PER_SEC for report in onset.reports()[1:]]
    stall_time = _stall_start(onsets, seconds, actions)
    bad_ends = [second.end_time for second in seconds if second.bad]
    recovered = has_recovered(seconds)
    return Run(
        on_time_percents=[second.on_time_percent for second in seconds],
        bad_seconds=len(bad_ends),
        late_requests=sum(100 - second.on_time_percent for second in seconds),
        acted=bool(actions),
        action_seconds=actions[0] - min(stall_time or actions[0], actions[0]) if actions else None,
        recovery_seconds=(bad_ends[-1] - (stall_time or bad_ends[0] - 1) if bad_ends else 0)
        if recovered
        else None,
        needless_kills=needless_kills,
        oom_kills=oom_kills,
        work_per_second=work,
        is_right=recovered
        and not (needless_kills or oom_kills or (actions and incident.outcome == Outcome.UNTOUCHED)),
        journal=[
            f"{entry.time - start_time:6.2f} {entry.message}"
            for entry in Reliefd(guest).events()
            if entry.time <= end_time
        ],
    )
