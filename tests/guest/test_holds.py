"""Holds end when they should, whatever becomes of reliefd, and never at someone else's cost."""

import pytest

from harness.contest import (
    SPINNERS,
    contest_config,
    start_contest,
    start_contestant,
    start_rival,
    wait_starved,
)
from harness.incidents import INCIDENTS
from harness.outcomes import ENDING_ACTIONS, stay_quiet
from harness.suspended_disk import suspended_disk
from harness.systems import RELOAD_RESETS_KNOBS


def wait_unheld(guest, unit):
    guest.wait_until(lambda: not unit.holds(), 20, f"{unit.name}'s knobs to be restored")


def anchors(guest):
    """Asks systemd, which answers only once it has set their siblings' controllers too."""
    listing = guest.run("systemctl list-units --plain --no-legend --state=active '*reliefd_*.slice'").stdout
    return [line.split()[0] for line in listing.splitlines()]


def wait_anchors(guest):
    return guest.wait_until(
        lambda: len(found := anchors(guest)) == 2 and found, 30, "a slice beside web, and one beside the job"
    )


def start_operators_freeze(guest):
    other = guest.start_unit("other.service", ["sleep", "inf"], "batch.slice")
    guest.run("systemctl freeze other.service")
    return other


@pytest.mark.short
def test_custom_rule_freezes_and_thaws(guest, reliefd):
    web, job = start_contest(guest)

    reliefd.start(contest_config("freeze", "release-after = 3s"))

    frozen = reliefd.wait_event(
        event="action", action="freeze", rule="contest", target=job.cgroup, result="ok"
    )
    guest.wait_until(job.is_frozen, 30, "the job to freeze")
    web.stop()
    resolved = reliefd.wait_event(event="resolved", rule="contest")
    assert reliefd.events(event="released", action="freeze", result="calm", incident=frozen["incident"])
    assert resolved["incident"] == frozen["incident"]
    assert not job.holds()
    job.wait_progress()


@pytest.mark.portable
@pytest.mark.parametrize("step", ["freeze", "throttle"])
def test_sigkill_leaves_nothing_held_but_the_operators_freeze(guest, reliefd, step):
    other = start_operators_freeze(guest)
    _, job = start_contest(guest)
    reliefd.override("Restart=no")
    reliefd.start(contest_config(step))
    guest.wait_until(job.holds, 30, "a hold")

    guest.run(f"kill -KILL {reliefd.pid()}")

    wait_unheld(guest, job)
    job.wait_progress()
    assert other.is_frozen()


def test_next_start_undoes_what_nobody_cleaned_up(guest, reliefd):
    web, job = start_contest(guest)
    guest.write("/etc/reliefd/reliefd.ini", contest_config("freeze"))
    bare = guest.start_unit("bare.service", ["reliefd"])
    guest.wait_until(job.is_frozen, 30, "the job to freeze")
    bare.write("cgroup.kill", "1")
    bare.wait_ended()
    web.stop()
    assert job.is_frozen()

    reliefd.start()

    assert not job.holds()


def test_stop_and_reload_release_only_what_they_must(guest, reliefd):
    other = start_operators_freeze(guest)
    _, job = start_contest(guest)
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 30, "the job to freeze")

    reliefd.reload(contest_config("freeze", sections="[rule io]\nfor = 1s"))
    assert [hold["target"] for hold in reliefd.status()["holds"]] == [job.cgroup]
    assert job.is_frozen() and not reliefd.events(event="released")

    reliefd.reload(contest_config("throttle"))
    reliefd.wait_event(event="released", action="freeze", result="reload")
    guest.wait_until(lambda: "cpu.max" in job.holds() and not job.is_frozen(), 30, "a throttle in its place")

    reliefd.stop()
    assert not job.holds()
    reliefd.wait_event(event="released", action="throttle", result="stopping")
    assert other.is_frozen()


@pytest.mark.parametrize(
    "properties, command",
    [
        pytest.param(
            {},
            "systemctl daemon-reload",
            id="daemon-reload",
            marks=pytest.mark.skipif(not RELOAD_RESETS_KNOBS, reason="it resets nothing here"),
        ),
        pytest.param(
            {"CPUWeight": "100"},
            "for unit in job control; do systemctl set-property --runtime $unit TasksMax=999; done",
            id="set-property",
            marks=[pytest.mark.portable, pytest.mark.slow],
        ),
    ],
)
def test_throttle_survives_systemd_and_yields_to_an_operator(guest, reliefd, properties, command):
    web, job = start_contestant(guest), start_rival(guest, properties=properties)
    control = guest.start_unit("control.service", ["sleep", "inf"], "batch.slice", properties)
    wait_starved(web)
    reliefd.start(contest_config("throttle"))
    wait_anchors(guest)  # systemd takes the cpu controller away as it starts them
    guest.wait_until(lambda: "cpu.max" in job.holds(), 30, "a throttle")
    control.write("cpu.max", "5000 100000")

    guest.run(command)

    guest.wait_until(lambda: not control.holds(), 30, "systemd to reset a limit that nobody keeps")
    guest.wait_until(lambda: "cpu.max" in job.holds(), 30, "the throttle to be set again")

    guest.run("systemctl set-property --runtime job.service CPUQuota=77%")
    reliefd.wait_event(event=("released", "skipped"), action="throttle", result="foreign")
    reliefd.stop()
    assert job.holds() == {"cpu.max": "77000 100000"}


def test_throttle_stays_while_its_weight_holds_the_job_back(guest, reliefd):
    """web fills its CPU, so the job gets nowhere near its quota."""
    web, job = start_contest(guest)
    reliefd.start(contest_config("throttle", "step-after = 300ms", release_after="1s"))
    held = reliefd.wait_event(event="action", action="throttle", result="ok")

    guest.sleep_until(held.time + 12)

    assert not reliefd.events(event="released")
    assert "cpu.weight" in job.holds()
    web.stop()
    wait_unheld(guest, job)


@pytest.mark.slow
def test_throttle_fits_a_burst(guest, reliefd):
    web = start_contestant(guest)
    job = start_rival(guest, properties={"CPUWeight": "100"})  # so that systemd keeps the controller
    job.write("cpu.max.burst", "50000")
    wait_starved(web)

    reliefd.start(contest_config("throttle"))

    assert reliefd.wait_event(event="action", action="throttle")["result"] == "ok"
    quota, period = map(int, job.read("cpu.max").split())
    assert quota == 50000 and quota < 0.7 * period


@pytest.mark.slow
def test_slices_that_keep_controllers_do_not_pile_up(guest, reliefd):
    start_contest(guest)
    reliefd.start(contest_config("throttle"))
    first = wait_anchors(guest)

    for restart in ("systemctl restart reliefd", "systemctl kill --kill-whom=main --signal=KILL reliefd"):
        since = guest.now()
        guest.run(restart)
        reliefd.wait_event(since=since, event="action", action="throttle")
        guest.wait_until(lambda: anchors(guest) == first, 30, "the same slices")

    reliefd.stop()
    folders = f"find {guest.cgroup_root} -name '*reliefd_*.slice' || echo changing"
    guest.wait_until(lambda: not guest.run(folders).stdout, 30, "the slices' cgroups to go")


@pytest.mark.slow
def test_controller_is_not_enabled_where_it_would_lock_a_service_out(guest, reliefd):
    pool = guest.start_unit("pool.service", ["sleep", "inf"], properties={"Delegate": "cpu"})
    folder = f"/sys/fs/cgroup{pool.cgroup}"
    guest.run(f"mkdir {folder}/worker")
    guest.run(f"(echo 0 > {folder}/worker/cgroup.procs && exec {SPINNERS} >&2) &")
    start_contestant(guest)
    others_off = "".join(f"[rule {name}]\nmode = off\n" for name in ("memory", "io", "logins"))

    reliefd.start(contest_config("throttle", sections=others_off, batch="system.slice/pool.service/*"))

    assert "cpu controller" in reliefd.wait_event(action="throttle", result="unavailable").message
    guest.run(f"echo {min(pool.pids())} > {folder}/worker/cgroup.procs")


def start_watchdog_rival(guest):
    script = f"{SPINNERS} & while systemd-notify WATCHDOG=1; do sleep 1; done"
    return start_rival(
        guest, ["sh", "-c", script], {"WatchdogSec": "5", "NotifyAccess": "all", "TimeoutStopSec": "1"}
    )


@pytest.mark.slow
@pytest.mark.portable
def test_unit_with_a_watchdog_is_not_frozen(guest, reliefd):
    start_contestant(guest)
    job = start_watchdog_rival(guest)
    job.write("cgroup.freeze", "1")
    job.wait_ended()
    guest.wait_until(
        lambda: "watchdog" in guest.run("systemctl show -p Result job.service").stdout,
        30,
        "the watchdog's abort",
    )
    guest.run("systemctl stop job.service; systemctl reset-failed")
    reliefd.start(contest_config("freeze, throttle"))

    # Its question then comes among those about other units.
    for number in range(4):
        guest.start_unit(f"idle-{number}.service", ["sleep", "infinity"], "batch.slice")
    job = start_watchdog_rival(guest)

    reliefd.wait_event(event="skipped", action="freeze", result="watchdog", target=job.cgroup)
    reliefd.wait_event(event="action", action="throttle", target=job.cgroup)
    stay_quiet(reliefd)
    assert job.is_running() and not job.is_frozen()


@pytest.mark.slow
@pytest.mark.portable
def test_frozen_unit_can_be_stopped(guest, reliefd):
    _, job = start_contest(guest)
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 30, "the job to freeze")

    guest.run("systemctl stop job.service", timeout=30)

    assert not job.is_running()
    reliefd.wait_event(event="released", action="freeze", target=job.cgroup)
    assert reliefd.status()["holds"] == []


@pytest.mark.slow
@pytest.mark.portable
def test_freeze_that_is_stuck_is_withdrawn(guest, reliefd):
    web, job = start_contest(guest)
    with suspended_disk(guest) as read:
        reader = job.spawn(read)
        guest.wait_until(lambda: guest.stall_share("io", job, 0.5) > 0.1, 30, "the read to block")
        job.write("cgroup.freeze", "1")
        assert guest.stall_share("cpu", web) < 0.3 and not job.is_frozen()
        job.write("cgroup.freeze", "0")

        reliefd.start(contest_config("freeze"))

        reliefd.wait_event(event="action", action="freeze", target=job.cgroup)
        assert reliefd.status()["ok"]
        reliefd.wait_event(event="released", action="freeze", result="timeout")
        wait_unheld(guest, job)
        assert reader in job.pids()
        wait_starved(web)


@pytest.mark.slow
@pytest.mark.portable
def test_job_is_not_left_crawling_under_memory_high(guest, reliefd):
    crawler = guest.start_unit(
        "crawler.service", "grow --size-mb 400".split(), properties={"MemoryHigh": "128M"}
    )
    guest.wait_until(
        lambda: guest.stall_share("memory", crawler) > 0.8, 60, "a job to crawl above memory.high"
    )
    assert crawler.progress() < 200
    crawler.write("cgroup.kill", "1")

    scan = INCIDENTS["scan"]
    scan.start_web(guest)
    reliefd.start()
    job = scan.start_batch(guest)
    high = guest.wait_until(lambda: job.holds().get("memory.high"), 90, "memory.high")
    size_mb = (int(high) >> 20) + 50

    job.spawn(f"grow --size-mb {size_mb} --mb-per-second 100".split())

    def has_its_memory_or_was_ended():
        if reliefd.events(event="action", action=ENDING_ACTIONS):
            return True
        return int(job.read("memory.stat").split()[1]) >= size_mb << 20

    guest.wait_until(has_its_memory_or_was_ended, 60, "the limit to be lifted, or the next step")
    assert not guest.oom_kills()
