"""Trouble that many small jobs make together, or a job that does not stay put."""

import pytest

from harness.crowd import BATCH_SLICE, start_crowd
from harness.incidents import INCIDENTS
from harness.outcomes import (
    ENDING_ACTIONS,
    assert_nobody_ended,
    assert_one_incident,
    stay_quiet,
    targets_of,
)

LARGE_HOST = pytest.mark.boot(memory_mb=8192)

BRIEF_FLOOD = "timeout 1.5 flood --processes 32"
KILL_LIMIT = 5  # the default


def start_database(guest, size_mb):
    database = guest.start_unit("postgresql.service", ["grow", "--size-mb", str(size_mb)])
    guest.wait_until(lambda: database.progress() == size_mb, 180, "the database to take its memory")
    return database


def start_memory_crowd(guest):
    return start_crowd(guest, 20, "grow --mb-per-second 10 --size-mb 170")


def wait_still(jobs, timeout=120):
    """Until the jobs that are left have together grown by less than 1 MB a second, for four seconds."""
    guest = jobs[0].guest

    def is_still():
        before = sum(job.progress() for job in jobs)
        guest.sleep_until(guest.now() + 4)
        return sum(job.progress() for job in jobs) - before < 4

    guest.wait_until(is_still, timeout, "the jobs to stop growing")


@pytest.mark.slow
@LARGE_HOST
def test_memory_crowd_without_reliefd(guest):
    database = start_database(guest, 5000)
    start_memory_crowd(guest)

    database.wait_ended(timeout=120)
    assert guest.oom_kills()


@pytest.mark.slow
@LARGE_HOST
def test_memory_crowd_costs_neither_the_database_nor_most_jobs(guest, reliefd):
    database = start_database(guest, 5000)
    reliefd.start()
    jobs = start_memory_crowd(guest)

    guest.wait_until(lambda: reliefd.events(event="action") or guest.oom_kills(), 120, "memory to run short")
    wait_still(jobs)
    assert database.is_running()
    assert not guest.oom_kills()
    assert sum(job.is_running() for job in jobs) >= 10
    assert_one_incident(reliefd, "memory")


def start_cpu_crowd(guest):
    guest.run("systemctl set-property --runtime batch.slice CPUWeight=1000")
    return start_crowd(guest, 24, "spin --threads 1")


@pytest.mark.slow
def test_cpu_crowd_without_reliefd(guest):
    web = INCIDENTS["spin"].start_web(guest)
    start_cpu_crowd(guest)

    web.wait_bad(4)


def test_cpu_crowd_gets_one_budget(guest, reliefd):
    web = INCIDENTS["spin"].start_web(guest)
    reliefd.start()
    jobs = start_cpu_crowd(guest)

    reliefd.wait_event(event="action", action="throttle", target=BATCH_SLICE, timeout=30)
    web.wait_healthy(8)
    assert web.bad_seconds(since=jobs[0].start_time) <= 8
    assert len(reliefd.events(event="action")) <= 3
    assert all(job.is_running() and not job.is_frozen() for job in jobs)
    assert_one_incident(reliefd, "cpu")
    assert_nobody_ended(reliefd)


def start_crash_loop(guest):
    properties = {"Restart": "always", "RestartSec": "1s", "StartLimitIntervalSec": "0"}
    return guest.start_unit("job.service", BRIEF_FLOOD.split(), "batch.slice", properties)


def restarts(job):
    return int(job.guest.run(["systemctl", "show", "--value", "--property=NRestarts", job.name]).stdout)


@pytest.mark.slow
def test_crash_loop_without_reliefd(guest):
    web = INCIDENTS["flood"].start_web(guest)
    job = start_crash_loop(guest)

    guest.wait_until(lambda: web.bad_seconds(since=job.start_time) >= 6, 60, "bad seconds")
    assert restarts(job) >= 1


@pytest.mark.slow
def test_crash_loop_gets_one_hold_that_outlasts_restarts(guest, reliefd):
    web = INCIDENTS["flood"].start_web(guest)
    reliefd.start()
    job = start_crash_loop(guest)

    reliefd.wait_event(event="action", action="throttle", target=job.cgroup, timeout=30)
    before = restarts(job)
    web.wait_healthy(10, timeout=60)
    assert restarts(job) >= before + 2
    assert len(reliefd.events(event="action", action="throttle")) == 1
    assert not reliefd.events(event="released")
    assert_one_incident(reliefd, "io")
    assert_nobody_ended(reliefd)


def start_short_lived_jobs(guest):
    """systemd-run gives each a new name. The launcher's progress is a line for each."""
    run = f"systemd-run --quiet --wait --collect --slice=batch.slice {BRIEF_FLOOD}"
    guest.write("/dev/shm/jobs", "")
    return guest.start_unit(
        "launcher.service", ["sh", "-c", f"while :; do {run}; echo >> /dev/shm/jobs; done"]
    )


def jobs_finished(guest):
    return len(guest.read("/dev/shm/jobs"))


@pytest.mark.slow
def test_short_lived_jobs_without_reliefd(guest):
    web = INCIDENTS["flood"].start_web(guest)
    launcher = start_short_lived_jobs(guest)

    guest.wait_until(lambda: web.bad_seconds(since=launcher.start_time) >= 6, 60, "bad seconds")
    assert jobs_finished(guest) >= 2


@pytest.mark.slow
def test_short_lived_jobs_are_born_inside_their_parents_budget(guest, reliefd):
    web = INCIDENTS["flood"].start_web(guest)
    reliefd.start()
    start_short_lived_jobs(guest)

    reliefd.wait_event(event="action", action="throttle", target=BATCH_SLICE, timeout=45)
    before = jobs_finished(guest)
    web.wait_healthy(8, timeout=60)
    assert jobs_finished(guest) >= before + 2
    assert_one_incident(reliefd, "io")
    assert_nobody_ended(reliefd)


def start_endless_growers(guest):
    return start_crowd(guest, 16, "grow --mb-per-second 3")


@pytest.mark.slow
def test_more_growers_than_the_kill_limit_without_reliefd(guest):
    database = start_database(guest, 450)
    start_endless_growers(guest)

    database.wait_ended(timeout=90)
    assert guest.oom_kills()


@pytest.mark.slow
def test_growers_past_the_kill_limit_are_held_still(guest, reliefd):
    database = start_database(guest, 450)
    reliefd.start()
    jobs = start_endless_growers(guest)

    guest.wait_until(lambda: reliefd.events(event="exhausted") or guest.oom_kills(), 120, "the kill limit")
    assert reliefd.events(event="exhausted", result="kill-limit")
    wait_still(jobs, timeout=60)
    stay_quiet(reliefd)
    assert database.is_running()
    assert not guest.oom_kills()
    assert len(targets_of(reliefd, *ENDING_ACTIONS)) <= KILL_LIMIT
    assert sum(job.is_running() for job in jobs) >= len(jobs) - KILL_LIMIT


def start_small_growers(guest):
    return start_crowd(guest, 20, "grow --mb-per-second 3 --size-mb 34")


@pytest.mark.slow
def test_small_growers_take_the_cache_without_reliefd(guest):
    web = INCIDENTS["leak"].start_web(guest)
    start_small_growers(guest)

    web.wait_bad(10)


@pytest.mark.slow
def test_kill_limit_is_not_spent_while_other_growers_take_what_it_frees(guest, reliefd):
    web = INCIDENTS["leak"].start_web(guest)
    reliefd.start()
    jobs = start_small_growers(guest)

    assert reliefd.wait_event(event="action", timeout=60)["action"] == "freeze"
    reliefd.wait_event(event="action", action="terminate", timeout=30)
    web.wait_healthy(8, timeout=60)
    assert sum(job.is_running() for job in jobs) >= len(jobs) - KILL_LIMIT
