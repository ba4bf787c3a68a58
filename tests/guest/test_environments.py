"""Hosts that lack something. Each gap costs one feature and one message."""

import pytest

from harness.contest import contest_config, start_contest
from harness.incidents import INCIDENTS, Outcome
from harness.outcomes import ENDING_ACTIONS, assert_no_action, assert_only_culprit_touched, stay_quiet
from harness.reliefd import CONFIG_PATH

ENFORCE_ONLY = "[daemon]\nmode = enforce\n"

CHURN = """\
import itertools, os, time
os.chdir("/sys/fs/cgroup/churn")
for number in itertools.count():
    name = f"web-{number % 20}.scope"
    if number >= 20:
        os.rmdir(name)
    os.mkdir(name)
    time.sleep(0.02)
"""

# Like a container's first process: its own namespaces, a limit above it, and few capabilities.
CONTAINER = """\
set -e
umount /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
cd /sys/fs/cgroup
mkdir daemon job
echo 0 > daemon/cgroup.procs
echo +memory > cgroup.subtree_control
exec setpriv --bounding-set -bpf,-perfmon,-sys_admin,-sys_nice reliefd
"""


def messages(reliefd, words):
    return [entry.message for entry in reliefd.journal() if words in entry.message]


def cpu_seconds(guest, pid):
    return sum(int(ticks) for ticks in guest.read(f"/proc/{pid}/stat").split()[13:15]) / 100


def cpu_share(reliefd, pid):
    guest = reliefd.guest
    start_time, start_seconds = guest.now(), cpu_seconds(guest, pid)
    stay_quiet(reliefd)
    return (cpu_seconds(guest, pid) - start_seconds) / (guest.now() - start_time)


@pytest.mark.slow
@pytest.mark.portable
@pytest.mark.boot(command_line="psi=0")
def test_kernel_without_psi_gets_one_message_and_no_restart(guest, reliefd):
    assert guest.run("cat /proc/pressure/memory", check=False).status != 0

    assert guest.run("systemctl start reliefd.service", check=False).status != 0

    stay_quiet(reliefd)
    assert len(messages(reliefd, "psi=1")) == 1
    assert guest.run("systemctl show --value --property=NRestarts reliefd.service").stdout.strip() == "0"


@pytest.mark.slow
@pytest.mark.portable
def test_pressure_switched_off_for_a_watched_cgroup(guest, reliefd):
    web = guest.start_unit("web.service", ["sleep", "inf"])
    reliefd.start()

    web.write("cgroup.pressure", "0")

    with pytest.raises(FileNotFoundError):
        web.read("memory.pressure")
    assert cpu_share(reliefd, reliefd.pid()) < 0.2
    assert len(messages(reliefd, "cgroup.pressure")) == 1
    web.write("cgroup.pressure", "1")
    guest.wait_until(lambda: not reliefd.status()["limitations"], 30, "the triggers to be armed again")


@pytest.mark.slow
@pytest.mark.portable
def test_triggers_without_cap_sys_resource(guest, reliefd):
    short_window = "printf 'some 150000 500000\\0' > /proc/pressure/cpu"
    assert (
        guest.run(
            ["setpriv", "--bounding-set", "-sys_resource", "sh", "-c", short_window], check=False
        ).status
        != 0
    )
    _, job = start_contest(guest)
    stay_quiet(reliefd)
    job.write("cgroup.freeze", "1")
    reliefd.override("CapabilityBoundingSet=~CAP_SYS_RESOURCE")

    reliefd.start(contest_config("freeze"))

    assert {trigger["window_usec"] for trigger in reliefd.status()["triggers"]} == {2_000_000}
    assert "2000 ms" in guest.run("reliefctl status").stdout
    stay_quiet(reliefd)
    assert not reliefd.events()
    assert len(messages(reliefd, "CAP_SYS_RESOURCE")) == 1
    job.write("cgroup.freeze", "0")
    # Each status reads the pressure files, which takes the kernel's turn to check such a trigger.
    guest.wait_until(lambda: reliefd.status()["holds"], 90, "the job to be held")
    reliefd.wait_event(event="action", action="freeze", target=job.cgroup)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["plateau", "leak", "scan", pytest.param("flood", marks=pytest.mark.portable)]
)
def test_counters_alone_decide_without_bpf(guest, reliefd, name):
    """The other incidents never ask the probes."""
    incident = INCIDENTS[name]
    web = incident.start_web(guest)
    reliefd.override("CapabilityBoundingSet=~CAP_BPF CAP_PERFMON CAP_SYS_ADMIN")
    reliefd.start()
    job = incident.start_batch(guest)

    right = ENDING_ACTIONS if incident.outcome == Outcome.ENDED else "throttle"
    assert reliefd.wait_event(event="action", action=right, target=job.cgroup)["confirmed_by"] == "psi"
    web.wait_healthy(3)
    assert job.is_running() == (incident.outcome == Outcome.THROTTLED)
    assert len(messages(reliefd, "CAP_BPF")) == 1
    assert_only_culprit_touched(reliefd, job, web.unit)


@pytest.mark.slow
@pytest.mark.boot(command_line="systemd.unified_cgroup_hierarchy=0")
def test_hybrid_hierarchy_freezes_and_kills_but_cannot_throttle(guest, reliefd):
    """Not portable: Debian's 6.12 has no memory controller for cgroup v1."""
    assert guest.read(f"{guest.cgroup_root}/cgroup.controllers").split() == []
    web, job = start_contest(guest)

    reliefd.start(contest_config("throttle, freeze, kill", "hold-limit = 3s\non-hold-limit = next-step"))

    reliefd.wait_event(event="skipped", action="throttle", result="unavailable")
    guest.wait_until(job.is_frozen, 30, "the job to freeze")
    job.wait_ended()
    assert len(messages(reliefd, "unavailable for memory, io, cpu")) == 1

    leaker = guest.start_unit("leak.service", "grow --mb-per-second 200".split())
    reliefd.wait_event(event="action", action=ENDING_ACTIONS, target=leaker.cgroup)
    leaker.wait_ended()
    assert web.is_running() and not guest.oom_kills()


@pytest.mark.slow
@pytest.mark.portable
def test_leak_is_found_among_vanishing_cgroups(guest, reliefd):
    guest.run("mkdir /sys/fs/cgroup/churn")
    guest.run("systemctl set-property --runtime batch.slice DisableControllers=memory")
    reliefd.start(
        ENFORCE_ONLY + "[group protected]\ncgroups = web-*.scope\n[group batch]\ncgroups = batch.slice/*\n"
    )
    pid = reliefd.pid()
    churn = guest.start_unit("churn.service", ["python3", "-c", CHURN])

    def descriptors_and_watches():
        listing = guest.run(
            f"ls /proc/{pid}/fd | wc -l; cat /proc/{pid}/fdinfo/* | grep -c ^inotify", check=False
        )
        return [int(count) for count in listing.stdout.split()]

    try:
        guest.wait_until(
            lambda: guest.run("test -d /sys/fs/cgroup/churn/web-19.scope", check=False).status == 0,
            60,
            "churn",
        )
        early_share = cpu_share(reliefd, pid)
        assert cpu_share(reliefd, pid) < 1.5 * early_share + 0.1
        # Twenty live cgroups with four triggers each, and some that are being closed.
        assert max(descriptors_and_watches()) < 200

        job = guest.start_unit("job.service", "grow --mb-per-second 100".split(), "batch.slice")
        with pytest.raises(FileNotFoundError):
            job.read("memory.current")
        job.wait_ended(timeout=120)
        reliefd.wait_event(event="action", action=ENDING_ACTIONS, target=job.cgroup)
        assert_only_culprit_touched(reliefd, job, churn)
    finally:
        churn.stop()
        guest.run("rmdir /sys/fs/cgroup/churn/*/ /sys/fs/cgroup/churn")


@pytest.mark.slow
@pytest.mark.portable
def test_headroom_in_a_container_follows_its_limit(guest, reliefd):
    limits = {"MemoryMax": "512M", "Delegate": "yes", "OOMPolicy": "continue"}
    unguarded = guest.start_unit("unguarded.service", ["grow"], properties=limits)
    unguarded.wait_ended()
    (expected_kill,) = guest.wait_until(guest.oom_kills, 30, "the kernel to kill at the limit")
    guest.write(CONFIG_PATH, ENFORCE_ONLY)

    box = guest.start_unit(
        "box.service", ["unshare", "--cgroup", "--mount", "sh", "-c", CONTAINER], properties=limits
    )

    guest.wait_until(lambda: messages(reliefd, "Started with role"), 60, "reliefd to start")
    status = reliefd.status()
    assert status["ram_bytes"] == 512 << 20 and status["headroom_bytes"] < 512 << 20
    assert {"probes", "priority"} <= set(status["limitations"])
    box.write("memory.max", "400M")
    guest.wait_until(lambda: reliefd.status()["ram_bytes"] == 400 << 20, 30, "the new limit to be followed")

    guest.run(f"(echo 0 > /sys/fs/cgroup{box.cgroup}/job/cgroup.procs && exec grow --mb-per-second 60 >&2) &")
    reliefd.wait_event(event="action", action=ENDING_ACTIONS, target="/job", rule="last-resort")
    guest.wait_until(lambda: "populated 0" in box.read("job/cgroup.events"), 30, "the leaker to exit")
    assert guest.oom_kills() == [expected_kill]


@pytest.mark.parametrize("name", [pytest.param("leak", marks=pytest.mark.slow), "spike"])
def test_runaway_is_ended_with_nothing_configured(guest, reliefd, name):
    web = INCIDENTS[name].start_web(guest)
    reliefd.start(ENFORCE_ONLY)

    job = INCIDENTS[name].start_batch(guest)

    job.wait_ended(timeout=180)
    reliefd.wait_event(
        event="action", action=ENDING_ACTIONS, target=job.cgroup, rule=("last-resort", "lock-up")
    )
    stay_quiet(reliefd)
    assert_only_culprit_touched(reliefd, job, web.unit)


@pytest.mark.slow
def test_other_trouble_is_only_explained_with_nothing_configured(guest, reliefd):
    flood = INCIDENTS["flood"]
    web = flood.start_web(guest)
    reliefd.start(ENFORCE_ONLY)

    job = flood.start_batch(guest)

    reliefd.wait_event(event="incident", cause="io", sufferer=web.unit.cgroup, target=job.cgroup)
    assert_no_action(reliefd, web.unit, job)
