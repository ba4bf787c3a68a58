"""What reliefd never touches, and what it never does on the way to an action."""

from dataclasses import replace

import pytest

from harness.allocations import daemon_threads, tracing_allocations
from harness.contest import (
    SPINNERS,
    contest_config,
    start_contest,
    start_contestant,
    start_rival,
    wait_starved,
)
from harness.incidents import INCIDENTS
from harness.outcomes import assert_no_action, stay_quiet
from harness.reliefd import SHORT_CONFIG

# No step waits for these threads, and nor does its journal entry. Every other thread is traced.
MAY_ALLOCATE = {"blocking-work", "names", "link", "record-writer", "reliefd-helper"}

CLIMB = "hold-limit = 2s\non-hold-limit = next-step"
LADDER = "throttle, freeze, terminate, kill"


def omit(guest, cgroup):
    guest.run(["setfattr", "--name", "user.oomd_omit", "--value", "1", f"/sys/fs/cgroup{cgroup}"])


def test_untouchable_culprits_are_named_and_left_alone(guest, reliefd):
    reliefd.start(contest_config("freeze, kill", sections="[group never]\ncgroups += listed.service, vital"))
    listed, marked, holder = (
        start_rival(guest, name=f"{name}.service") for name in ("listed", "marked", "holder")
    )
    omit(guest, marked.cgroup)
    guest.run(f"mkdir /sys/fs/cgroup{holder.cgroup}/vital")

    wait_starved(start_contestant(guest))

    reliefd.wait_event(event=("incident", "update"), rule="contest", result="not-a-target")
    assert_no_action(reliefd, listed, marked, holder)


def test_mark_set_during_a_hold_ends_it(guest, reliefd):
    _, job = start_contest(guest)
    reliefd.start(contest_config("freeze, kill"))
    guest.wait_until(job.is_frozen, 30, "the job to freeze")

    omit(guest, job.cgroup)
    guest.run("systemctl daemon-reload")  # which wipes the mark

    reliefd.wait_event(event="released", result="refused", target=job.cgroup)
    stay_quiet(reliefd)
    job.wait_progress()
    assert len(reliefd.events(event="action")) == 1


@pytest.mark.slow
def test_homes_of_pid_1_and_reliefd_are_safe_without_being_listed(guest, reliefd):
    reliefd.start(contest_config("freeze, kill", "targets = host", "[group never]\ncgroups = harness.slice"))
    spinners = [
        guest.run(
            f"(echo 0 > /sys/fs/cgroup/{home}/cgroup.procs && exec {SPINNERS} >&2) & echo $!"
        ).stdout.strip()
        for home in ("init.scope", "system.slice/reliefd.service")
    ]
    try:
        wait_starved(start_contestant(guest))

        reliefd.wait_event(event=("incident", "update"), rule="contest", result="not-a-target")
        assert_no_action(reliefd)
    finally:
        guest.run(["kill", "-KILL", *spinners])


def only_rule(name, keys=""):
    others = {"memory", "io", "cpu", "logins", "last-resort", "lock-up"} - {name}
    switched_off = "".join(f"[rule {other}]\nmode = off\n" for other in sorted(others))
    return f"{SHORT_CONFIG}{switched_off}[rule {name}]\n{keys}\n"


WRITE_FLOOD = replace(
    INCIDENTS["flood"], batch_command="dd if=/dev/zero of=/slow/scratch/zeros bs=1M count=2000"
)

# The incident, the rule that answers it, its cause, and the steps that must be taken.
WAYS_TO_AN_ACTION = {
    "cpu": (INCIDENTS["spin"], "cpu", "cpu", LADDER),
    "reads": (INCIDENTS["flood"], "io", "io", LADDER),
    "writes": (WRITE_FLOOD, "io", "io", "throttle"),
    "memory": (INCIDENTS["scan"], "memory", "memory", LADDER),
    "reclaim": (INCIDENTS["scan"], "memory", "memory", "reclaim"),
    "headroom": (INCIDENTS["leak"], "last-resort", "memory", "kill"),
}


@pytest.mark.slow
@pytest.mark.portable
@pytest.mark.parametrize("incident, rule, cause, steps", WAYS_TO_AN_ACTION.values(), ids=WAYS_TO_AN_ACTION)
def test_actions_need_no_allocation_and_no_major_fault(guest, reliefd, incident, rule, cause, steps):
    incident.start_web(guest)
    reliefd.start(only_rule(rule, f"steps = {steps}\n{CLIMB}") + "[group batch]\nallow += reclaim\n")
    threads = {tid: name for tid, name in daemon_threads(guest).items() if name not in MAY_ALLOCATE}
    assert set(threads.values()) >= {"reliefd", "writer", "reclaimer", "reporter"}

    with tracing_allocations(guest, threads) as trace:
        guest.write("/proc/sys/vm/drop_caches", "3")
        faults = trace.major_faults()

        deaf = replace(incident, batch_command=f"env --ignore-signal=TERM {incident.batch_command}")
        job = deaf.start_batch(guest)
        for step in steps.split(", "):
            reliefd.wait_event(event="action", action=step, cause=cause, target=job.cgroup, result="ok")
        if "kill" in steps:
            job.wait_ended()
        stay_quiet(reliefd)

        assert trace.callers() == set()
        assert trace.major_faults() == faults
        reliefd.status()
        assert trace.callers(), "the uprobes see nothing at all"
