"""Stalls on a disk or the CPUs that a limit, a lock or the kernel's accounting makes hard to read.

These troubles last, so most tests show the trouble and then start reliefd in the midst of it.
"""

import pytest

from harness.guest import ROOT_DISK, SLOW_DISK, SPARE_DISK
from harness.outcomes import ENDING_ACTIONS, assert_no_action, assert_only_culprit_touched, stay_quiet
from harness.prevention import PREVENTING_CONFIG, claims
from harness.web import Web

LOCK = "/run/web.lock"


def start_reading_web(guest, *arguments):
    """Its cap is below the size of its file, so it needs its disk."""
    return Web(guest, ["--pages", "4", *arguments], {"MemoryMax": "300M"})


def start_capped_thrasher(guest, path, **properties):
    command = f"thrash --file {path} --size-mb 64 --threads 32"
    return guest.start_unit("job.service", command.split(), "batch.slice", {"MemoryMax": "24M", **properties})


def wait_at_memory_cap(guest, job):
    guest.wait_until(lambda: "\nmax 0\n" not in job.read("memory.events"), 60, "the job to reach its cap")


def assert_throttle_cures(reliefd, web, job, cause):
    reliefd.wait_event(event="action", action="throttle", cause=cause, target=job.cgroup)
    web.wait_healthy(3)
    job.wait_progress()
    assert not reliefd.events(event="action", action=ENDING_ACTIONS)


@pytest.mark.slow
@pytest.mark.portable
def test_capped_thrasher_on_webs_disk_is_held(guest, reliefd):
    web = start_reading_web(guest)
    job = start_capped_thrasher(guest, "/slow/flood.data")
    wait_at_memory_cap(guest, job)
    web.wait_bad(3)

    reliefd.start()

    assert_throttle_cures(reliefd, web, job, "io")
    assert_only_culprit_touched(reliefd, job, web.unit)


@pytest.mark.slow
@pytest.mark.portable
def test_capped_thrasher_on_another_disk_is_left_alone(guest, reliefd):
    # Emulated, its reclaim fills both CPUs, and the job would do real harm that way.
    web = Web(guest, ["--pages", "4"], {"MemoryMax": "300M", "CPUAffinity": "0"})
    job = start_capped_thrasher(guest, SPARE_DISK, CPUAffinity="1")
    guest.wait_until(lambda: guest.stall_share("memory") > 0.2, 60, "memory pressure on the host")
    web.wait_healthy(2)

    reliefd.start()

    reliefd.wait_event(event="dismissed", result="own-limit", sufferer=job.cgroup, timeout=30)
    assert_no_action(reliefd, web.unit, job)
    assert len(reliefd.events(event="dismissed", sufferer=job.cgroup)) == 1


@pytest.mark.portable
def test_idle_ring_is_dismissed(guest, reliefd):
    # Someone to blame wrongly: the lock paces it to a few reads a second.
    job = guest.start_unit("job.service", "flood --processes 1 --lock /run/job.lock".split(), "batch.slice")
    ring = guest.start_unit("web.service", ["ring"])
    guest.wait_until(ring.progress, 30, "the read to be submitted")
    guest.wait_until(lambda: guest.stall_share("io", ring) > 0.5, 30, "the wait to count as I/O pressure")

    reliefd.start()

    reliefd.wait_event(event="dismissed", result="idle-wait", sufferer=ring.cgroup, timeout=30)
    assert_no_action(reliefd, ring, job)


@pytest.mark.portable
@pytest.mark.parametrize(
    "is_direct", [pytest.param(1, id="direct"), pytest.param(0, id="cached", marks=pytest.mark.slow)]
)
def test_ring_that_waits_for_a_flooded_disk_is_rescued(guest, reliefd, is_direct):
    ring = guest.start_unit("web.service", f"ring --file /slow/web.data --direct {is_direct}".split())

    def reads_per_second():
        start_time, start = guest.now(), ring.progress()
        guest.sleep_until(start_time + 3)
        return (ring.progress() - start) / (guest.now() - start_time)

    guest.wait_until(ring.progress, 30, "the first read")
    alone = reads_per_second()
    job = guest.start_unit("job.service", ["flood"], "batch.slice")
    guest.wait_until(lambda: reads_per_second() < alone / 5, 30, "the flood to starve it")

    reliefd.start()

    action = reliefd.wait_event(event="action", action="throttle", target=job.cgroup, timeout=30)
    assert action["confirmed_by"] == "ebpf"
    guest.wait_until(lambda: reads_per_second() > alone / 3, 60, "it to recover")


@pytest.mark.portable
def test_cpu_quota_of_its_own_is_dismissed(guest, reliefd):
    job = guest.start_unit("job.service", "spin --threads 1".split(), "batch.slice")
    capped = guest.start_unit("web.service", "spin --threads 4".split(), properties={"CPUQuota": "10%"})
    guest.wait_until(lambda: guest.stall_share("cpu", capped) > 0.5, 30, "CPU pressure under the quota")

    reliefd.start()

    reliefd.wait_event(event="dismissed", result="own-limit", sufferer=capped.cgroup, timeout=30)
    assert_no_action(reliefd, capped, job)


@pytest.mark.slow
@pytest.mark.portable
def test_cpu_quota_set_by_reliefd_is_not_escalated(guest, reliefd):
    web = Web(guest, "--file /slow/flood.data --cpu-usec 6000".split())
    guest.run("systemctl set-property --runtime batch.slice CPUWeight=1000")
    # The manual's drop-in. Starved so, an emulated arm64 takes a minute to set up the sandbox.
    reliefd.override("CPUSchedulingPolicy=rr\nCPUSchedulingPriority=1\nCPUSchedulingResetOnFork=yes")
    job = guest.start_unit("job.service", "spin --threads 4".split(), "batch.slice")
    web.wait_bad(3)

    reliefd.start()

    assert_throttle_cures(reliefd, web, job, "cpu")
    assert guest.stall_share("cpu", job) > 0.3
    stay_quiet(reliefd)
    assert {action["action"] for action in reliefd.events(event="action")} == {"throttle"}
    assert not reliefd.events(event="incident", sufferer=job.cgroup)
    assert_only_culprit_touched(reliefd, job, web.unit)


def start_lock_holder(guest, properties=None):
    return guest.start_unit("job.service", ["flood", "--lock", LOCK], "batch.slice", properties)


def requests_per_second(guest, web, seconds=4):
    seen = len(web.unit.reports())
    guest.wait_until(lambda: len(web.unit.reports()) > seen + seconds, 60, "web's reports")
    first, last = (web.unit.reports()[seen + offset].values["progress"] for offset in (0, seconds))
    return (last - first) / seconds


@pytest.mark.slow
@pytest.mark.portable
def test_lock_holder_without_reliefd(guest):
    web = start_reading_web(guest, "--lock", LOCK)
    job = start_lock_holder(guest, {"IOAccounting": "yes"})
    web.wait_bad(2)
    assert guest.stall_share("io", web.unit) > 0.15
    unthrottled = requests_per_second(guest, web)

    device = guest.read(f"/sys/block/{SLOW_DISK.removeprefix('/dev/')}/dev").strip()
    job.write("io.max", f"{device} riops=100")

    assert requests_per_second(guest, web) < 0.7 * unthrottled


@pytest.mark.slow
@pytest.mark.portable
def test_lock_holder_is_let_go(guest, reliefd):
    web = start_reading_web(guest, "--lock", LOCK)
    reliefd.start()
    job = start_lock_holder(guest)

    undone = reliefd.wait_event(event="released", result="made-worse", target=job.cgroup)
    stay_quiet(reliefd)
    assert not job.holds()
    assert not reliefd.events(event="action", since=undone.time)
    job.wait_progress()
    assert_only_culprit_touched(reliefd, job, web.unit)


def add_volume(guest, name, start_mb, size_mb):
    """Returns a device-mapper volume on the spare disk."""
    table = f"0 {size_mb * 2048} linear {SPARE_DISK} {start_mb * 2048}"
    guest.run(f"modprobe dm-mod && dmsetup create --noudevsync {name} --table '{table}'")
    volume = "/dev/" + guest.run(f"dmsetup info -c --noheadings -o blkdevname {name}").stdout.strip()
    guest.limit_read_ahead(volume)
    return volume


@pytest.mark.slow
@pytest.mark.portable
def test_stacked_disk_is_seen_as_one(guest, reliefd):
    web = start_reading_web(guest, "--file", add_volume(guest, "web", 0, 350))
    job = guest.start_unit(
        "job.service", ["flood", "--file", add_volume(guest, "job", 350, 64)], "batch.slice"
    )
    job.wait_progress()
    # Each volume goes when its user does.
    guest.run("dmsetup remove --noudevsync --deferred web job")
    web.wait_bad(3)

    reliefd.start()

    assert_throttle_cures(reliefd, web, job, "io")
    assert_only_culprit_touched(reliefd, job, web.unit)


@pytest.mark.slow
@pytest.mark.portable
def test_stacked_disk_is_claimed_at_the_bottom(guest, reliefd):
    web = start_reading_web(guest, "--file", add_volume(guest, "web", 0, 350))
    job = guest.start_unit(
        "job.service", ["flood", "--file", add_volume(guest, "job", 350, 64)], "batch.slice"
    )
    job.wait_progress()
    guest.run("dmsetup remove --noudevsync --deferred web job")
    web.wait_bad(3)

    reliefd.start(PREVENTING_CONFIG + "[rule io]\nsteps =\n")

    web.wait_healthy(8)
    job.wait_progress()
    assert [claim["disk"] for claim in claims(guest, knob="io.cost", result="ok")] == [
        guest.read("/sys/block/vdb/dev").strip()
    ]
    assert not reliefd.events(event="action")


@pytest.mark.slow
@pytest.mark.portable
def test_multipath_nvme_disk_is_seen_as_its_namespace(guest, reliefd):
    assert "nvme0c0n1" in guest.run("ls /sys/block").stdout
    guest.reusable = False
    guest.run("dd if=/dev/zero of=/var/web.data bs=1M count=140 oflag=direct")
    guest.run("cat /usr/sbin/reliefd > /dev/null")  # the disk is about to be full
    web = Web(guest, ["--pages", "4", "--file", "/var/web.data"], {"MemoryMax": "125M"})
    with guest.slow_root_disk():
        job = guest.start_unit("job.service", ["flood", "--file", ROOT_DISK], "batch.slice")
        web.wait_bad(3)

        reliefd.start()

        assert_throttle_cures(reliefd, web, job, "io")
        assert job.read("io.max").split()[0] == guest.run("cat /sys/block/nvme0n1/dev").stdout.strip()
    assert_only_culprit_touched(reliefd, job, web.unit)
