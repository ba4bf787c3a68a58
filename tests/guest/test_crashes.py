"""However reliefd dies, and whatever else has broken, every knob ends at its original value."""

import json
import random
from collections import Counter
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pytest

from harness import crash_loop, faults
from harness.contest import contest_config, start_contest, start_contestant, start_rival, wait_starved
from harness.incidents import INCIDENTS
from harness.reliefd import CONFIG_PATH, SHORT_CONFIG

OWN_SETTINGS = {"CPUQuota": "150%", "CPUWeight": "200"}
EIGHT_SPINNERS = "taskset --cpu-list 0 spin --threads 8".split()
RANDOM_CRASHES = 500
CRASHES_PER_RUN = 25
# The probes have no part in a hold for the CPUs, and loading them would take most of the time.
WITHOUT_BPF = "setpriv --bounding-set -bpf,-sys_admin,-perfmon"


def hurried_config(step, hold_limit, step_after="300ms"):
    return contest_config(
        step, f"step-after = {step_after}\nhold-limit = {hold_limit}", release_after="500ms"
    )


def start_contest_with_own_settings(guest):
    """The original values are then not the kernel's defaults."""
    web, job = start_contestant(guest), start_rival(guest, EIGHT_SPINNERS, OWN_SETTINGS)
    wait_starved(web)
    return job, job.holds()


def arm_crashes(reliefd, more=""):
    preloaded = "/usr/bin/env LD_PRELOAD=/usr/local/bin/crash.so /usr/sbin/reliefd"
    reliefd.override(f"Restart=no\nEnvironmentFile=/run/crash\nExecStart=\nExecStart={preloaded}\n{more}")


def crash_at(guest, point, config, meanwhile=None):
    guest.write("/run/crash", f'CRASH_AT="{point}"\n')
    guest.write(CONFIG_PATH, config)
    guest.run("systemctl reset-failed && systemctl start --no-block reliefd.service")
    if meanwhile:
        meanwhile()
    state = "systemctl show --property=ActiveState,Result,ExecMainStatus reliefd.service"
    guest.wait_until(lambda: "=failed" in guest.run(state).stdout, 120, f"the crash at {point}")
    assert {"Result=signal", "ExecMainStatus=9"} <= set(guest.run(state).stdout.split())


def assert_crashes_leave_nothing(guest, job, original, knob, configs):
    def rest_web():
        """While it takes all the CPU time that it gets, there is no room to ease into."""
        guest.wait_until(lambda: job.holds() != original, 60, "a hold")
        guest.sleep_until(guest.now() + 3)  # or the hold's check would take the rest for harm
        guest.run("systemctl freeze web.service")

    for step, config in configs.items():
        for moment in ("before", "after"):
            crash_at(guest, f"{knob} {step} {moment}", config, rest_web if step == "ease" else None)
            guest.run("systemctl thaw web.service")
            assert job.holds() == original, f"after a crash {moment} the {step} of {knob}"
    job.wait_progress()


@pytest.mark.slow
def test_crash_leaves_the_hold_without_the_undo(guest, reliefd):
    job, original = start_contest_with_own_settings(guest)
    arm_crashes(reliefd, "ExecStopPost=")

    crash_at(guest, "cpu.max take after", contest_config("throttle"))

    assert job.holds() != original
    guest.run("reliefd --undo")
    assert job.holds() == original


@pytest.mark.slow
@pytest.mark.parametrize(
    "action, knob, steps",
    [
        ("throttle", "cpu.max", "take ease release"),
        ("throttle", "cpu.weight", "take release"),
        ("freeze", "cgroup.freeze", "take release"),
    ],
)
def test_crash_at_each_step_of_a_hold(guest, reliefd, action, knob, steps):
    job, original = start_contest_with_own_settings(guest)
    arm_crashes(reliefd)
    configs = {step: hurried_config(action, "1s" if step == "release" else "5min") for step in steps.split()}

    assert_crashes_leave_nothing(guest, job, original, knob, configs)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, rule, knob, steps",
    [("flood", "io", "io.max", "take release"), ("scan", "memory", "memory.high", "take tighten release")],
)
def test_crash_at_each_step_of_a_disk_or_memory_throttle(guest, reliefd, name, rule, knob, steps):
    INCIDENTS[name].start_web(guest)
    job = INCIDENTS[name].start_batch(guest)
    arm_crashes(reliefd)
    config = f"{SHORT_CONFIG}[rule {rule}]\nsteps = throttle\nhold-limit = 1s\n"

    assert_crashes_leave_nothing(guest, job, {}, knob, dict.fromkeys(steps.split(), config))


@pytest.mark.soak
def test_crashes_at_random_moments(guest):
    guest.reusable = False
    job, _ = start_contest_with_own_settings(guest)
    for action in ("throttle", "freeze"):
        guest.write(f"/run/{action}.ini", hurried_config(action, "900ms", step_after="150ms"))
    guest.write("/run/crash_loop.py", Path(crash_loop.__file__).read_text())
    guest.write("/run/damages.json", json.dumps(faults.LEDGER_DAMAGE))
    hosts = {"sound": nullcontext, "full": partial(faults.full, guest, "/")}
    hosts["read-only"] = partial(faults.read_only, guest, "/")
    crashes = []

    for first in range(0, RANDOM_CRASHES, CRASHES_PER_RUN):
        host = random.Random(first).choice(list(hosts))
        loop = f"{WITHOUT_BPF} taskset --cpu-list 1 python3 /run/crash_loop.py {first} {CRASHES_PER_RUN}"
        with hosts[host]():
            lines = guest.run(loop, timeout=1200).stdout.splitlines()
        crashes += [json.loads(line) | {"host": host} for line in lines]

        assert not [crash for crash in crashes if crash["left"] or crash["lost"] and not crash["may_lose"]]

    held = [crash for crash in crashes if crash["held"]]
    print(f"{len(crashes)} crashes, {len(held)} during a hold, {sum(c['lost'] for c in held)} holds lost")
    for key in ("host", "killed", "damage"):
        print(f"During a hold, by {key}:", dict(Counter(crash[key] for crash in held)))
    assert len(crashes) == RANDOM_CRASHES and len(held) > RANDOM_CRASHES / 4
    assert {crash["host"] for crash in held} == set(hosts) and any(crash["lost"] for crash in held)
    job.wait_progress()


def assert_holds_and_lets_go(guest, reliefd, job):
    """Once by being killed, and after systemd's restart by being stopped."""
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
    first = reliefd.pid()
    guest.run(f"kill -KILL {first}")
    guest.wait_until(lambda: not job.holds(), 30, "the undo")
    guest.wait_until(job.is_frozen, 60, "the next daemon to freeze the job")
    assert reliefd.pid() not in (0, first)
    reliefd.stop()
    assert not job.holds()


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        "head -c 9999 /dev/urandom > ledger",
        "printf relie > ledger",
        r"printf 'reliefd\0\1\0\0\0\0\1\0\0\2\0\0\0' > ledger",
        r"printf 'reliefd\0\2\0\0\0\240\0\0\0%64s' torn > ledger",
    ],
    ids=["foreign", "torn header", "torn record of version 1", "torn record"],
)
def test_bad_ledger_is_told_and_replaced(guest, reliefd, damage):
    _, job = start_contest(guest)
    guest.run(f"mkdir /run/reliefd && cd /run/reliefd && {damage}")

    reliefd.start(contest_config("freeze"))

    assert_holds_and_lets_go(guest, reliefd, job)
    assert any("was damaged" in entry.message for entry in reliefd.journal())


@pytest.mark.slow
def test_hold_ends_with_no_descriptors_left(guest, reliefd):
    """It cannot open the knob, but nor can it feed its watchdog."""
    web, job = start_contest(guest)
    reliefd.override("WatchdogSec=10s")
    reliefd.start(contest_config("freeze", release_after="2s"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")

    guest.run(f"prlimit --pid {reliefd.pid()} --nofile=3:3")
    web.stop()

    guest.wait_until(lambda: not job.holds(), 90, "the job to be thawed")
    job.wait_progress()


@pytest.mark.slow
def test_journald_and_dbus_stopped(guest, reliefd):
    guest.reusable = False
    start_contestant(guest)
    job = start_rival(guest, properties={"WatchdogSec": "1h"})
    guest.run("systemctl mask --runtime --now dbus.socket dbus.service")
    guest.run("systemctl stop 'systemd-journald*.socket' systemd-journald.service")
    assert guest.run("pgrep 'dbus|systemd-journal'", check=False).status == 1

    reliefd.start(contest_config("freeze"))

    assert_holds_and_lets_go(guest, reliefd, job)
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "a freeze, with nobody to tell of the watchdog")
    guest.run(
        "systemctl unmask --runtime dbus.socket dbus.service && systemctl start dbus.socket dbus.service"
    )
    guest.wait_until(lambda: not job.holds(), 120, "a thaw, once the watchdog is known")


@pytest.mark.slow
@pytest.mark.parametrize("step", ["1 year ago", "1 year"])
def test_stepped_wall_clock_neither_ends_nor_prolongs_a_hold(guest, reliefd, step):
    guest.reusable = False
    _, job = start_contest(guest)
    reliefd.start(contest_config("freeze", "hold-limit = 8s"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
    since = guest.now()

    guest.run(["date", "--set", step])

    guest.wait_until(lambda: not job.holds(), 60, "the hold's limit")
    assert guest.now() - since > 4


@pytest.mark.slow
def test_hung_daemon_is_replaced_and_its_holds_undone(guest, reliefd):
    web, job = start_contest(guest)
    reliefd.override("WatchdogSec=5s")
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")
    hung = reliefd.pid()

    guest.run(f"kill -STOP {hung}")
    web.stop()

    guest.wait_until(lambda: not job.holds(), 60, "the undo")
    guest.wait_until(lambda: reliefd.pid() not in (0, hung), 60, "a new daemon")
    assert any("Watchdog timeout" in entry.message for entry in reliefd.journal())
