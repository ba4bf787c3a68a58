"""What reliefd never touches, and what it never does on the way to an action."""

import pytest

from harness.contest import (
    SPINNERS,
    contest_config,
    start_contest,
    start_contestant,
    start_rival,
    wait_starved,
)
from harness.outcomes import assert_no_action, stay_quiet

TRACING = "/sys/kernel/tracing"

PROBE_ALLOCATOR = f"""\
import ctypes
libc = ctypes.CDLL("libc.so.6")
mapping = next(line for line in open("/proc/self/maps") if "libc.so" in line)
start, *_, path = mapping.replace("-", " ", 1).split()
with open("{TRACING}/uprobe_events", "w") as events:
    for name in ("malloc", "calloc", "realloc"):
        offset = ctypes.cast(libc[name], ctypes.c_void_p).value - int(start, 16)
        print(f"p:allocator/{{name}} {{path}}:{{offset:#x}}", file=events, flush=True)
"""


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


def urgent_threads(guest, pid):
    names = {
        tid: guest.read(f"/proc/{pid}/task/{tid}/comm").strip()
        for tid in guest.run(f"ls /proc/{pid}/task").stdout.split()
    }
    urgent = [tid for tid, name in names.items() if name in ("reliefd", "writer", "reclaimer")]
    assert len(urgent) == 3
    return urgent


def major_faults(guest, pid, tids):
    return [int(guest.read(f"/proc/{pid}/task/{tid}/stat").split()[11]) for tid in tids]


@pytest.mark.slow
@pytest.mark.portable
def test_actions_need_no_allocation_and_no_major_fault(guest, reliefd):
    start_contestant(guest)
    ladder = "hold-limit = 2s\non-hold-limit = next-step"
    reliefd.start(contest_config("throttle, freeze, terminate, kill", ladder))
    pid = reliefd.pid()
    tids = urgent_threads(guest, pid)
    guest.run(["python3", "-c", PROBE_ALLOCATOR])
    try:
        guest.write(f"{TRACING}/set_event_pid", " ".join(tids))
        guest.run(f"echo > {TRACING}/trace; echo 1 > {TRACING}/events/allocator/enable")
        guest.write("/proc/sys/vm/drop_caches", "3")
        faults = major_faults(guest, pid, tids)

        job = start_rival(guest, ["sh", "-c", f"trap '' TERM; {SPINNERS}"])
        job.wait_ended(timeout=90)
        reliefd.wait_event(event="action", action="kill")

        assert {step["action"] for step in reliefd.events(event="action")} == {
            "throttle",
            "freeze",
            "terminate",
            "kill",
        }
        assert "alloc:" not in guest.read(f"{TRACING}/trace")
        assert major_faults(guest, pid, tids) == faults
        reliefd.status()
        assert "alloc:" in guest.read(f"{TRACING}/trace"), "the uprobes see nothing at all"
    finally:
        guest.run(
            f"cd {TRACING}; echo 0 > events/allocator/enable; echo > set_event_pid; echo > uprobe_events"
        )
