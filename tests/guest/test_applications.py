"""PostgreSQL, Redis and nginx under load, beside everyday jobs on the same file system."""

import pytest

from harness.outcomes import assert_nobody_ended, assert_one_incident, targets_of
from harness.trial import Trial

pytestmark = pytest.mark.boot(flavour="full")

# How well reliefd does is for the benchmark to say. These leave room for a busy host.
SLOW_PERCENT_WHEN_HELD = 20
MB_PER_SECOND_WHEN_HELD = {"ext4": 8, "xfs": 8, "btrfs": 4}
NOISE_POINTS = 15

FILE_SYSTEMS = pytest.mark.parametrize(
    "file_system", ["ext4", *(pytest.param(name, marks=pytest.mark.slow) for name in ("xfs", "btrfs"))]
)


@pytest.mark.slow
@FILE_SYSTEMS
def test_write_flood_without_reliefd(guest, file_system):
    trial = Trial(guest, "postgres", "dd", file_system)
    trial.start_job()

    assert trial.measure(8).slow_percent > 2 * SLOW_PERCENT_WHEN_HELD


@FILE_SYSTEMS
def test_write_flood_is_held_while_it_lasts(guest, reliefd, file_system):
    trial = Trial(guest, "postgres", "dd", file_system)
    trial.start_reliefd("database")
    job = trial.start_job()

    reliefd.wait_event(event="action", action="throttle", target=job.cgroup, timeout=30)
    trial.wait_calm(3)
    # Longer than release-after, so that a hold which is lifted too early shows.
    held = trial.measure(15, from_now=True)
    assert held.slow_percent < SLOW_PERCENT_WHEN_HELD
    assert held.work / 15 > MB_PER_SECOND_WHEN_HELD[file_system]
    assert not reliefd.events(event="released", target=job.cgroup)
    assert_one_incident(reliefd, "io")
    assert_nobody_ended(reliefd)


@pytest.mark.slow
@pytest.mark.parametrize("job", ["pg_basebackup", "pg_dump"])
def test_backup_is_no_worse_than_with_no_daemon(guest, reliefd, job):
    def play(role):
        trial = Trial(guest, "postgres", job)
        if role:
            trial.start_reliefd(role)
        backup = trial.start_job()
        figures = trial.measure(20)
        assert backup.is_running(), trial.output_of(backup)
        return figures

    alone = play(None)
    assert alone.slow_percent > 0, "the backup is no trouble"
    guest.reset()

    assert play("database").slow_percent <= alone.slow_percent + NOISE_POINTS
    assert_nobody_ended(reliefd)


@pytest.mark.slow
@pytest.mark.parametrize(
    "application, job, file_system, role",
    [
        ("postgres", "cp", "xfs", "server"),
        ("postgres", "pg_dump", "btrfs", "server"),
        ("postgres", "pg_basebackup", "ext4", "server"),
        ("postgres", "compile", "ext4", "database"),
        ("redis", "dd", "ext4", "database"),
        ("redis", "rsync", "btrfs", "server"),
        ("nginx", "dd", "xfs", "server"),
        ("nginx", "tar-xz", "ext4", "server"),
    ],
)
def test_everyday_job_is_neither_ended_nor_frozen(guest, reliefd, application, job, file_system, role):
    trial = Trial(guest, application, job, file_system)
    trial.start_reliefd(role)
    unit = trial.start_job()

    figures = trial.measure(12)
    assert unit.is_running(), trial.output_of(unit)
    assert trial.server.is_running()
    assert figures.work > 0 and figures.slow_percent < 100
    assert not targets_of(reliefd, "freeze")
    assert_nobody_ended(reliefd)
