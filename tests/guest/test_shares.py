"""Without a step, reliefd leaves everyone's share of the CPUs and disks as it was."""

import pytest

from harness.contest import contest_config, start_contest
from harness.outcomes import stay_quiet
from harness.reliefd import SHORT_CONFIG

SUBTREE_CONTROL = "/sys/fs/cgroup/cgroup.subtree_control"
NOISE = 0.08


def share_of(first, second):
    """Of the work that the two do in the next seconds."""
    first.wait_progress()
    before = first.progress(), second.progress()
    first.guest.sleep_until(first.guest.now() + 4)
    done = first.progress() - before[0], second.progress() - before[1]
    return done[0] / sum(done)


def assert_share_is_kept(guest, reliefd, service, job, controller):
    share = share_of(service, job)
    guest.write(SUBTREE_CONTROL, f"+{controller}")
    assert share_of(service, job) < share - 2 * NOISE, "the controller alone would change nothing"
    guest.write(SUBTREE_CONTROL, f"-{controller}")

    reliefd.start(SHORT_CONFIG)
    stay_quiet(reliefd)
    guarded = share_of(service, job)
    reliefd.stop()
    after = share_of(service, job)

    print(f"{share:.0%} before, {guarded:.0%} beside reliefd, {after:.0%} after")
    assert not reliefd.events(event="action")
    assert min(guarded, after) > share - NOISE


@pytest.mark.slow
def test_share_of_the_cpus_is_kept(guest, reliefd):
    service = guest.start_unit("busy.service", "spin --threads 12".split())
    job = guest.start_unit("job.service", "spin --threads 2".split(), "batch.slice")

    assert_share_is_kept(guest, reliefd, service, job, "cpu")


@pytest.mark.slow
def test_share_of_a_disk_with_weights_is_kept(guest, reliefd):
    guest.reusable = False
    disk = guest.slow_disk_number()
    model = "rbps=40000000 rseqiops=400 rrandiops=400 wbps=40000000 wseqiops=400 wrandiops=400"
    guest.write("/sys/fs/cgroup/io.cost.model", f"{disk} ctrl=user model=linear {model}")
    guest.write("/sys/fs/cgroup/io.cost.qos", f"{disk} enable=1 ctrl=user min=100 max=100")
    service = guest.start_unit("busy.service", "flood --processes 12".split())
    job = guest.start_unit("job.service", "flood --processes 2".split(), "batch.slice")

    assert_share_is_kept(guest, reliefd, service, job, "io")


@pytest.mark.parametrize("end", ["calm", "crash"])
def test_cpu_controller_goes_with_the_throttle(guest, reliefd, end):
    web, job = start_contest(guest)
    reliefd.override("Restart=no")
    reliefd.start(contest_config("throttle", release_after="2s"))
    guest.wait_until(lambda: "cpu.max" in job.holds(), 60, "a throttle")

    if end == "calm":
        web.stop()
    else:
        guest.run(f"kill -KILL {reliefd.pid()}")

    guest.wait_until(lambda: "cpu" not in guest.read(SUBTREE_CONTROL).split(), 90, "the controller to go")
