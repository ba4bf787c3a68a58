"""Trouble for which the obvious remedy is the wrong one."""

import pytest

from harness.disk_journal import JOURNALD_CGROUP, move_journal_to_slow_disk
from harness.incidents import INCIDENTS
from harness.layouts import start_login
from harness.login import BusyLogin
from harness.outcomes import ENDING_ACTIONS, assert_nobody_ended, stay_quiet, targets_of
from harness.reliefd import SHORT_CONFIG
from harness.unit import Unit
from harness.web import Web

pytestmark = pytest.mark.slow

FULL = pytest.mark.boot(flavour="full")
TWO_NODES = pytest.mark.boot(flavour="full", memory_mb=1536, numa=True)

HOLDING_ACTIONS = ("freeze", *ENDING_ACTIONS)


def start_job(guest, command, name="job.service", **properties):
    return guest.start_unit(name, command.split(), "batch.slice", properties)


def start_steady(guest, name, size_mb, slice="system.slice", **properties):
    unit = guest.start_unit(name, ["grow", "--size-mb", str(size_mb)], slice, properties)
    guest.wait_until(lambda: unit.progress() == size_mb, 60, f"{name} to take its memory")
    return unit


def start_reading_web(guest):
    return INCIDENTS["flood"].start_web(guest)


def wait_step_or_oom_kill(guest, reliefd, actions):
    """So that a test fails as soon as it is too late."""
    guest.wait_until(
        lambda: targets_of(reliefd, *actions) or guest.oom_kills(), 120, f"one of the steps {actions}"
    )


def start_mixed_trouble(guest):
    """Returns the leak, and the others."""
    others = [
        start_steady(guest, "idle.service", 60, "batch.slice"),
        start_job(guest, "flood --processes 32", "flood.service"),
        start_job(guest, "spin --threads 4", "spin.service"),
    ]
    return start_job(guest, "grow --mb-per-second 40", "leak.service"), others


def test_mixed_trouble_without_reliefd(guest):
    web = start_reading_web(guest)
    start_mixed_trouble(guest)

    web.wait_bad(3)
    guest.wait_until(guest.oom_kills, 180, "the kernel's OOM killer")


def test_of_mixed_trouble_only_the_leak_is_ended(guest, reliefd):
    web = start_reading_web(guest)
    reliefd.start()
    leak, others = start_mixed_trouble(guest)

    leak.wait_ended(timeout=180)
    web.wait_healthy(3)
    stay_quiet(reliefd)
    assert targets_of(reliefd, *ENDING_ACTIONS) == {leak.cgroup}
    assert all(unit.is_running() for unit in others)
    assert not guest.oom_kills()


def play_parallel_build(guest, login):
    """Three of the four growers fit. Returns how many are left, once those have their memory."""
    size_mb = guest.meminfo_mb()["MemAvailable"] * 28 // 100
    growers = {login.unit.spawn(f"grow --mb-per-second 20 --size-mb {size_mb}".split()) for _ in range(4)}
    guest.wait_until(lambda: growers <= login.unit.pids(), 30, "the growers to join the login")
    guest.wait_until(lambda: not login.unit.is_running() or growers - login.unit.pids(), 120, "an ending")
    guest.sleep_until(guest.now() + 6)
    assert login.unit.is_running() and not login.unit.is_frozen(), "the whole login was ended or frozen"
    return len(growers & login.unit.pids())


@FULL
def test_login_without_reliefd(guest):
    login = BusyLogin(guest)

    assert play_parallel_build(guest, login) == 3
    assert guest.oom_kills()
    assert login.runs("nano")
    login.finish_install()


@FULL
def test_login_loses_only_the_growers_that_it_must(guest, reliefd):
    login = BusyLogin(guest)
    reliefd.start()

    assert play_parallel_build(guest, login) == 3
    assert not guest.oom_kills()
    assert login.runs("nano")
    login.finish_install()


def start_retrying_shell(guest):
    """Returns the login, and a function that counts the commands that the shell has seen end."""
    guest.write("/dev/shm/rounds", "")
    leak = "grow --rush-until-available-mb 130 --mb-per-second 40"
    login = start_login(guest, 1, ["sh", "-c", f"while :; do {leak}; echo >> /dev/shm/rounds; done"])
    return login, lambda: len(guest.read("/dev/shm/rounds"))


def test_retry_without_reliefd(guest):
    _, rounds = start_retrying_shell(guest)

    guest.wait_until(lambda: rounds() >= 2, 120, "the shell to go on")
    assert guest.oom_kills()


def test_retry_past_the_kill_limit_leaves_the_shell_usable(guest, reliefd):
    reliefd.start(SHORT_CONFIG + "[rule last-resort]\nkill-limit = 2/10min\n")
    login, rounds = start_retrying_shell(guest)

    guest.wait_until(lambda: rounds() >= 4 or login.is_frozen(), 180, "the shell to go on")
    assert login.is_running() and not login.is_frozen()
    assert not targets_of(reliefd, "freeze")
    assert reliefd.events(event="exhausted", result="kill-limit")


def start_large_redis(guest):
    """It is in no group, and the largest process."""
    redis = guest.start_unit("cache.service", ["redis-server", "--bind", "127.0.0.1", "--save", ""])
    guest.wait_until(lambda: guest.run("redis-cli ping", check=False).status == 0, 60, "Redis to answer")
    guest.run("for key in 1 2 3 4 5; do redis-cli setrange $key 100000000 x; done")
    assert int(redis.read("memory.current")) > 450e6
    return redis


def start_leak_beside_redis(guest):
    return start_job(guest, "grow --rush-until-available-mb 200 --mb-per-second 15")


@FULL
def test_leak_beside_redis_without_reliefd(guest):
    redis = start_large_redis(guest)
    start_leak_beside_redis(guest)

    redis.wait_ended(timeout=90)
    assert "redis-server" in guest.oom_kills()[0].text


@FULL
def test_leak_that_may_not_be_ended_is_frozen(guest, reliefd):
    start_large_redis(guest)
    reliefd.start(SHORT_CONFIG.replace("throttle, freeze, terminate, kill", "throttle, freeze"))
    leak = start_leak_beside_redis(guest)

    wait_step_or_oom_kill(guest, reliefd, HOLDING_ACTIONS)
    stay_quiet(reliefd)
    assert_nobody_ended(reliefd)
    assert leak.is_frozen()
    assert guest.run("redis-cli dbsize").stdout.strip() == "5"


def start_web_beside_swap(guest):
    swap = "/slow/scratch/swap"
    with guest.fast_disks():
        guest.run(f"fallocate -l 1500M {swap} && chmod 600 {swap} && mkswap {swap} && swapon {swap}")
    return start_reading_web(guest)


def start_touching_leak(guest):
    return start_job(guest, "thrash --size-mb 2000 --mb-per-second 50 --threads 1")


def test_swap_on_webs_disk_without_reliefd(guest):
    web = start_web_beside_swap(guest)
    job = start_touching_leak(guest)

    guest.wait_until(lambda: web.bad_seconds(since=job.start_time) > 10, 120, "bad seconds")
    assert int(job.read("memory.swap.current")) > 0


def test_leak_is_not_left_swapping_to_webs_disk(guest, reliefd):
    web = start_web_beside_swap(guest)
    reliefd.start()
    job = start_touching_leak(guest)

    reliefd.wait_event(event="action", target=job.cgroup)
    web.wait_healthy(15, timeout=60)
    assert web.bad_seconds(since=job.start_time) <= 10
    assert targets_of(reliefd, *HOLDING_ACTIONS) <= {job.cgroup}
    assert not guest.oom_kills()


@pytest.fixture
def realtime_spinners(guest):
    """A function that starts them. Meanwhile the agent outranks them, or it could not answer."""
    set_priority = "chrt --all-tasks --fifo --pid {} $(pgrep --oldest guest-agent)"
    job = Unit(guest, "job.service", "batch.slice")
    guest.run(set_priority.format(50))
    yield lambda: start_job(guest, "chrt --fifo 10 spin --threads 2")
    if job.is_running():
        job.write("cgroup.kill", "1")
    guest.run(set_priority.format(1))


def test_realtime_spin_without_reliefd(guest, realtime_spinners):
    web = Web(guest)
    realtime_spinners()

    web.wait_bad(4)


def test_realtime_spin_is_frozen_as_no_quota_bites(guest, reliefd, realtime_spinners):
    web = Web(guest)
    reliefd.start()
    pid = reliefd.pid()
    job = realtime_spinners()

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup, timeout=60)
    web.wait_healthy(3)
    assert job.is_frozen()
    assert reliefd.events(event="skipped", result="no-bite")
    assert reliefd.pid() == pid
    assert_nobody_ended(reliefd)


PACES = pytest.mark.parametrize(
    "pace",
    [
        pytest.param("--mb-per-second 100", id="fast"),
        pytest.param("--rush-until-available-mb 75 --mb-per-second 3", id="slow"),
    ],
)


def play_protected_leak(guest, pace):
    """Returns the leaker, once the kernel has ended it and nobody else."""
    steady = start_steady(guest, "steady.service", 300)
    leaker = guest.start_unit("web.service", ["grow", *pace.split()])
    guest.wait_until(lambda: guest.oom_kills() or not steady.is_running(), 180, "an ending")
    assert steady.is_running() and not steady.is_frozen()
    leaker.wait_ended()
    assert len(guest.oom_kills()) == 1
    return leaker


@PACES
def test_protected_leak_without_reliefd(guest, pace):
    assert play_protected_leak(guest, pace).progress() > 300


@PACES
def test_protected_leak_is_named_and_costs_no_neighbour(guest, reliefd, pace):
    reliefd.start()

    leaker = play_protected_leak(guest, pace)
    reliefd.wait_event(event=("incident", "update"), target=leaker.cgroup, timeout=15)
    assert not targets_of(reliefd, *HOLDING_ACTIONS)


def start_log_flood(guest):
    # Each line differs, as the journal stores equal ones once.
    return start_job(guest, "base64 --wrap=40000 /dev/urandom")


def test_log_flood_without_reliefd(guest):
    move_journal_to_slow_disk(guest)
    web = start_reading_web(guest)
    job = start_log_flood(guest)

    guest.wait_until(lambda: web.bad_seconds(since=job.start_time) >= 3, 90, "bad seconds")


def test_log_flood_names_the_sender_and_spares_journald(guest, reliefd):
    move_journal_to_slow_disk(guest)
    web = start_reading_web(guest)
    reliefd.start()
    job = start_log_flood(guest)

    def named():
        return reliefd.events(event=("incident", "update"), result="log-flood", target=job.cgroup)

    guest.wait_until(lambda: named() or web.bad_seconds(since=job.start_time) >= 8, 120, "web to stall")
    job.stop()  # reliefd's entries queue behind the flood
    guest.wait_until(named, 20, "the sender's name")
    assert not reliefd.events(event="action", target=JOURNALD_CGROUP)
    assert not Unit(guest, "systemd-journald.service", "system.slice").holds()


def start_web_on_second_node(guest):
    """Returns web, and a batch job on the first node."""
    elsewhere = start_steady(guest, "elsewhere.service", 200, "batch.slice", AllowedMemoryNodes="0")
    return Web(guest, properties={"AllowedMemoryNodes": "1"}), elsewhere


def fill_second_node(guest):
    return start_job(guest, "grow --mb-per-second 100 --size-mb 560", AllowedMemoryNodes="1")


@TWO_NODES
def test_full_node_without_reliefd(guest):
    web, _ = start_web_on_second_node(guest)
    fill_second_node(guest)

    web.wait_bad(4)
    assert guest.available_share() > 0.25


@TWO_NODES
def test_full_node_is_named_and_nobody_elsewhere_is_blamed(guest, reliefd):
    _, elsewhere = start_web_on_second_node(guest)
    reliefd.start()
    job = fill_second_node(guest)

    assert "node 1" in reliefd.wait_event(event="incident", cause="memory", timeout=60).message
    reliefd.wait_event(event="action", target=job.cgroup, timeout=30)
    stay_quiet(reliefd)
    assert not reliefd.events(target=elsewhere.cgroup)
    assert elsewhere.is_running() and not elsewhere.holds()


def start_flood_among_many_disks(guest):
    """The job reads four other disks before the slow one. It and web then read four more."""
    guest.reusable = False
    guest.run("modprobe loop && for n in $(seq 0 7); do losetup -r /dev/loop$n /usr/bin/bash; done")
    read = "for n in {}; do dd if=/dev/loop$n of=/dev/null iflag=direct bs=4k count=1 status=none; done"
    web = Web(guest, ["--pages", "4"], {"MemoryMax": "300M", "IOAccounting": "yes"})
    job = start_job(guest, "sleep infinity", IOAccounting="yes")
    job.spawn(["sh", "-c", f"{read.format('0 1 2 3')}; exec flood --processes 32"])
    job.wait_progress()
    for unit in (web.unit, job):
        unit.spawn(["sh", "-c", read.format("4 5 6 7")])
    guest.wait_until(lambda: len(job.read("io.stat").splitlines()) >= 9, 30, "the job to read each disk")
    return web, job


def test_flood_on_one_of_many_disks_is_throttled_there(guest, reliefd):
    web, job = start_flood_among_many_disks(guest)
    web.wait_bad(3)

    reliefd.start()

    reliefd.wait_event(event="action", action="throttle", target=job.cgroup, timeout=30)
    web.wait_healthy(3)
    limits = guest.wait_until(lambda: job.read("io.max"), 30, "a limit")
    assert [line.split()[0] for line in limits.splitlines()] == [guest.slow_disk_number()]
