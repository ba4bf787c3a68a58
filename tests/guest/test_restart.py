"""The undo comes first, the next daemon comes soon, and it knows the limits that the last one had."""

from statistics import median

import pytest

from harness import faults
from harness.contest import contest_config, start_contest, start_contestant, start_rival
from harness.crowd import start_crowd
from harness.incidents import INCIDENTS
from harness.outcomes import stay_quiet

KILLS = ("the daemon", "every process")
each_kill = pytest.mark.parametrize("kill", KILLS)


def wait_started(reliefd, since):
    def starts():
        return [e for e in reliefd.journal() if e.time > since and e.message.startswith("Started with")]

    return reliefd.guest.wait_until(starts, 90, "the next daemon")[0]


def kill_now(reliefd, kill):
    """Returns the time just before the signal."""
    guest = reliefd.guest
    if kill == "every process":
        since = guest.now()
        guest.write("/sys/fs/cgroup/system.slice/reliefd.service/cgroup.kill", "1")
        return since
    command = f"read uptime _ < /proc/uptime && kill -KILL {reliefd.pid()} && echo $uptime"
    return float(guest.run(command).stdout)


def crash(reliefd, kill="the daemon"):
    """Returns how long the host was without a guard."""
    since = kill_now(reliefd, kill)
    return wait_started(reliefd, since).time - since


@pytest.mark.slow
@each_kill
def test_undo_does_not_wait_for_the_triggers_to_close(guest, reliefd, kill):
    guest.reusable = False
    guest.run("cd /sys/fs/cgroup && mkdir watched && cd watched && mkdir $(seq 50)")
    start_contestant(guest)
    jobs = start_crowd(guest, 22, "taskset --cpu-list 0 spin --threads 1")
    reliefd.override("Restart=no")
    reliefd.start(contest_config("freeze", "step-after = 200ms", protected="web.service, watched/*"))
    guest.wait_until(lambda: sum(job.is_frozen() for job in jobs) >= 20, 90, "the jobs to freeze")
    triggers = guest.run("ls -l /proc/$(pgrep reliefd-poller)/fd | grep -c pressure").stdout
    assert int(triggers) >= 200
    frozen = [job for job in jobs if job.is_frozen()]

    since = kill_now(reliefd, kill)

    def thaws():
        return [entry for entry in reliefd.journal() if entry.message.startswith("Restored cgroup.freeze")]

    guest.wait_until(lambda: len(thaws()) >= len(frozen), 30, "the undo")
    seconds = thaws()[-1].time - since
    print(f"{triggers.strip()} triggers; {len(frozen)} jobs were thawed within {seconds:.2f} s")
    assert seconds < 1 and not any(job.is_frozen() for job in jobs)


def restart(reliefd):
    since = reliefd.guest.now()
    # Or the time that systemctl takes to start would count.
    reliefd.guest.run("chrt --rr 1 systemctl restart reliefd.service")
    stop = [e for e in reliefd.journal() if e.time > since and e.message.startswith("Stopping")][0]
    return wait_started(reliefd, since).time - stop.time


@pytest.mark.slow
@pytest.mark.parametrize("end", [*KILLS, "restart"])
def test_guard_is_back_soon_while_every_cpu_is_taken(guest, reliefd, end):
    reliefd.start()
    guest.start_unit("job.service", INCIDENTS["spin"].batch_command.split(), "batch.slice")

    seconds = [restart(reliefd) if end == "restart" else crash(reliefd, end) for _ in range(5)]

    print("Seconds without a guard:", *(f"{each:.2f}" for each in seconds))
    assert median(seconds) < 3


@pytest.mark.slow
def test_restarts_are_never_given_up_and_leave_no_process_behind(guest, reliefd):
    reliefd.start()

    for _ in range(7):
        crash(reliefd)
    guest.run("systemctl restart reliefd.service")
    reliefd.stop()

    guest.wait_until(lambda: guest.run("pgrep reliefd", check=False).status == 1, 30, "its processes to end")
    assert not [entry for entry in reliefd.journal() if "left-over" in entry.message]


@pytest.mark.slow
@pytest.mark.parametrize("process", ["reliefd-poller", "reliefd-undo"])
def test_daemon_makes_way_when_a_process_of_its_own_dies(guest, reliefd, process):
    reliefd.start(contest_config("freeze"))
    since = guest.now()

    guest.run(f"pkill -KILL {process}")

    wait_started(reliefd, since)
    _, job = start_contest(guest)
    guest.wait_until(job.is_frozen, 60, "the job to freeze")


@pytest.mark.slow
def test_release_and_pause_outlast_a_crash_with_run_full(guest, reliefd, reliefctl):
    _, job = start_contest(guest)
    reliefd.start(contest_config("freeze"))
    guest.wait_until(job.is_frozen, 60, "the job to freeze")

    with faults.full(guest, "/run"):
        reliefctl.text("release job.service --for 40s")
        released_time = guest.now()
        reliefctl.text("pause")
        first = reliefd.pid()
        kill_now(reliefd, "the daemon")
        guest.wait_until(lambda: reliefd.pid() not in (0, first), 60, "the next daemon")
        guest.run("systemctl start reliefd.service")
        assert "Paused:" in reliefctl.text("status")
        reliefctl.text("resume")

        guest.wait_until(job.is_frozen, 120, "the job to freeze again")
    assert guest.now() > released_time + 38


@pytest.mark.slow
def test_kill_limit_counts_across_restarts(guest, reliefd):
    _, job = start_contest(guest)
    reliefd.start(contest_config("kill", "kill-limit = 1/10min"))
    job.wait_ended()

    crash(reliefd)
    restart(reliefd)
    second = start_rival(guest, name="second.service")

    reliefd.wait_event(since=second.start_time, event="incident")
    stay_quiet(reliefd)
    assert second.is_running()


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["Restart=always", "Restart=no"])
def test_undo_command_runs_once_and_confined_after_a_crash(guest, reliefd, setting):
    guest.write("/run/undone", "")
    guest.write("/run/undo", "grep -hE '^(Seccomp|NoNewPrivs):' /proc/self/status >> /run/undone\n")
    action = "[action tell]\ntype = exec\ncommand = /bin/true\nundo-command = /bin/sh /run/undo"
    web, _ = start_contest(guest)
    reliefd.override(setting)
    reliefd.start(contest_config("tell", sections=action))
    reliefd.wait_event(event="action", action="exec", result="ok")
    web.stop()

    kill_now(reliefd, "every process")

    guest.wait_until(lambda: guest.read("/run/undone"), 60, "the undo command")
    reliefd.stop()
    guest.run("reliefd --undo")
    assert guest.read("/run/undone").split() == ["NoNewPrivs:", "1", "Seccomp:", "2"]
