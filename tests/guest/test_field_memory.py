"""Memory figures that mislead: fine while a service starves, or alarming while all is well."""

from contextlib import contextmanager, suppress

import pytest

from harness.guest import SPARE_DISK
from harness.outcomes import assert_no_action, assert_only_culprit_touched, assert_prompt
from harness.reliefd import SHORT_CONFIG
from harness.web import Web

pytestmark = pytest.mark.portable

PROMPT_SECONDS = 3

BEST_EFFORT_POD = "kubepods-besteffort-pod1.slice"
POD_CONFIG = SHORT_CONFIG.replace("batch.slice/*", "kubepods.slice/kubepods-besteffort.slice/*/*")

# Enough priority to get work done among 200 spinners.
URGENT = {"Nice": "-20"}


def add_swap(guest, size_mb=4096):
    guest.run(f"mkswap {SPARE_DISK} {size_mb * 1024} && swapon {SPARE_DISK}")


def swap_free_share(guest):
    memory = guest.meminfo_mb()
    return memory["SwapFree"] / memory["SwapTotal"]


def start_swap_thrasher(guest, properties=None):
    size_mb = guest.options.memory_mb * 3 // 2
    argv = ["thrash", "--size-mb", str(size_mb), "--threads", "4"]
    return guest.start_unit("job.service", argv, "batch.slice", properties)


@pytest.mark.slow
def test_swap_thrash_without_reliefd(guest):
    add_swap(guest)
    web = Web(guest)
    start_swap_thrasher(guest)

    web.wait_bad(5)
    assert 0.5 < swap_free_share(guest) < 1
    assert not guest.oom_kills()


@pytest.mark.slow
def test_swap_thrash_is_met_while_swap_is_mostly_free(guest, reliefd):
    add_swap(guest)
    web = Web(guest)
    reliefd.start()
    job = start_swap_thrasher(guest)

    action = reliefd.wait_event(event="action", target=job.cgroup)
    assert swap_free_share(guest) > 0.5
    assert action["cause"] == "memory"
    assert_prompt(action, web, job.start_time, PROMPT_SECONDS)
    web.wait_healthy(3)
    assert_only_culprit_touched(reliefd, job, web.unit)


def start_crowd(guest):
    """The spinners are left frozen, or the rest of the set-up would take minutes."""
    unlimited = {"TasksMax": "infinity"}
    sleepers = guest.start_unit("sleepers.service", ["sleepers", "--processes", "2000"], properties=unlimited)
    guest.wait_until(sleepers.progress, 120, "the sleepers")
    spinners = guest.start_unit("spinners.service", ["spin", "--threads", "200"])
    guest.wait_until(lambda: int(spinners.read("pids.current")) > 200, 60, "the spinners")
    spinners.write("cgroup.freeze", "1")
    return sleepers, spinners


@contextmanager
def starvation(guest, spinners):
    """Starts the thrasher, with the spinners running and journald stopped."""
    journald = "/sys/fs/cgroup/system.slice/systemd-journald.service/cgroup.freeze"
    job = start_swap_thrasher(guest, URGENT)
    guest.write(journald, "1")
    spinners.write("cgroup.freeze", "0")
    try:
        yield job
    finally:
        guest.write(journald, "0")
        spinners.write("cgroup.kill", "1")


def major_faults(guest, pid):
    return int(guest.read(f"/proc/{pid}/stat").rpartition(")")[2].split()[9])


@pytest.mark.slow
def test_starved_without_reliefd(guest):
    add_swap(guest)
    web = Web(guest, properties=URGENT)
    _, spinners = start_crowd(guest)

    with starvation(guest, spinners) as job:
        guest.wait_until(lambda: swap_free_share(guest) < 0.99, 120, "swapping")
        web.wait_bad(3)
        assert guest.stall_share("cpu") > 0.9
        assert guest.stall_share("memory", job) > 0.1
        job.write("cgroup.kill", "1")


@pytest.mark.slow
def test_starved_daemon_acts_without_a_major_fault(guest, reliefd):
    add_swap(guest)
    web = Web(guest, properties=URGENT)
    sleepers, spinners = start_crowd(guest)
    reliefd.start()
    pid = reliefd.pid()
    faults = major_faults(guest, pid)

    with starvation(guest, spinners) as job:
        memory_holds = {"memory.high", "cgroup.freeze"}
        guest.wait_until(lambda: memory_holds & set(job.holds()) or not job.is_running(), 120, "an action")
        assert major_faults(guest, pid) == faults
        assert spinners.is_running()

    reliefd.wait_event(event="action", target=job.cgroup, cause="memory")
    assert_only_culprit_touched(reliefd, job, web.unit, sleepers)


def start_pods(guest):
    web = Web(guest, slice="kubepods-pod0.slice")
    sandbox = guest.start_unit("sandbox.scope", "choom -n -998 sleep infinity".split(), BEST_EFFORT_POD)
    return web, sandbox


def start_greedy_container(guest):
    command = "grow --rush-until-available-mb 450 --mb-per-second 60 --until-available-mb 150"
    return guest.start_unit("container.scope", command.split(), BEST_EFFORT_POD)


@pytest.mark.slow
def test_false_available_without_reliefd(guest):
    web, _ = start_pods(guest)
    start_greedy_container(guest)

    web.wait_bad(5)
    assert guest.available_share() > 0.1
    assert not guest.oom_kills()


@pytest.mark.slow
def test_false_available_is_blamed_on_the_leaf(guest, reliefd):
    web, sandbox = start_pods(guest)
    reliefd.start(POD_CONFIG)
    container = start_greedy_container(guest)

    action = reliefd.wait_event(event="action", target=container.cgroup)
    assert action["cause"] == "memory"
    assert_prompt(action, web, container.start_time, PROMPT_SECONDS)
    web.wait_healthy(3)
    assert_only_culprit_touched(reliefd, container, web.unit, sandbox)


def fill_swap(guest):
    add_swap(guest, size_mb=64)
    cold = guest.start_unit("cold.service", "thrash --size-mb 80 --threads 0".split(), "batch.slice")
    guest.wait_until(lambda: int(cold.read("memory.current")) > 80 << 20, 60, "the cold pages")
    # The write fails once swap is full, which is the aim.
    with guest.fast_disks(), suppress(BlockingIOError):
        cold.write("memory.reclaim", "80M")
    return cold


def fill_memory(guest):
    left_mb = guest.meminfo_mb()["MemTotal"] * 8 // 100
    command = f"grow --rush-until-available-mb 150 --mb-per-second 20 --until-available-mb {left_mb}"
    job = guest.start_unit("job.service", command.split(), "batch.slice")

    def has_settled():
        sizes = [report.values["progress"] for report in job.reports()]
        return len(sizes) > 2 and sizes[-1] == sizes[-2] > 0

    guest.wait_until(has_settled, 60, "the job to reach its size")
    return job


def assert_full_and_calm(guest):
    assert swap_free_share(guest) < 0.05
    assert guest.available_share() < 0.1
    assert guest.stall_share("memory") < 0.02


@pytest.mark.slow
def test_full_swap_without_reliefd(guest):
    fill_swap(guest)
    fill_memory(guest)

    assert_full_and_calm(guest)


@pytest.mark.slow
def test_full_swap_is_left_alone(guest, reliefd):
    cold = fill_swap(guest)
    reliefd.start()
    job = fill_memory(guest)

    assert_full_and_calm(guest)
    assert_no_action(reliefd, cold, job)


def headroom_over_available_mb(guest, reliefd):
    return (reliefd.status()["headroom_bytes"] >> 20) - guest.meminfo_mb()["MemAvailable"]


@pytest.mark.slow
def test_headroom_follows_swap_and_zram(guest, reliefd):
    job = guest.start_unit("job.service", "grow --size-mb 400".split(), "batch.slice")
    guest.wait_until(lambda: job.progress() == 400, 60, "the job's memory")
    reliefd.start()
    assert headroom_over_available_mb(guest, reliefd) == pytest.approx(0, abs=20)

    # Swap counts for what could be moved there, which is the job and a little more.
    add_swap(guest)
    assert 380 < headroom_over_available_mb(guest, reliefd) < 480
    job.write("memory.swap.max", "0")
    guest.wait_until(lambda: headroom_over_available_mb(guest, reliefd) < 80, 30, "the ban on swap to count")
    job.write("memory.swap.max", "max")
    guest.run("swapoff --all")
    assert headroom_over_available_mb(guest, reliefd) == pytest.approx(0, abs=20)

    guest.run(
        "modprobe zram && echo 4G > /sys/block/zram0/disksize && mkswap /dev/zram0 && swapon /dev/zram0"
    )
    try:
        guest.wait_until(
            lambda: 180 < headroom_over_available_mb(guest, reliefd) < 250, 30, "zram to count half"
        )
    finally:
        guest.run("swapoff --all && modprobe --remove zram")


@pytest.mark.slow
def test_headroom_ends_at_the_limit_of_a_zram_that_fills_first(guest, reliefd):
    guest.reusable = False
    job = guest.start_unit("job.service", "grow --size-mb 400".split(), "batch.slice")
    guest.wait_until(lambda: job.progress() == 400, 60, "the job's memory")
    add_swap(guest)
    reliefd.start()
    assert headroom_over_available_mb(guest, reliefd) > 380

    guest.run("modprobe zram && cd /sys/block/zram0 && echo 4G > disksize && echo 40M > mem_limit")
    guest.run("mkswap /dev/zram0 && swapon --priority 100 /dev/zram0")
    assert headroom_over_available_mb(guest, reliefd) == pytest.approx(40, abs=20)


@pytest.mark.slow
def test_kernel_swaps_nothing_at_a_limit_with_swappiness_0(guest):
    """Which is why such swap is no part of a container's headroom."""
    guest.reusable = False
    add_swap(guest)
    command, limit = "grow --size-mb 60".split(), {"MemoryMax": "40M"}
    swapping = guest.start_unit("swapping.service", command, properties=limit)
    guest.wait_until(lambda: swapping.progress() == 60, 60, "the job to outgrow its limit")
    assert not guest.oom_kills()

    guest.write("/proc/sys/vm/swappiness", "0")
    guest.start_unit("killed.service", command, properties=limit)
    guest.wait_until(guest.oom_kills, 60, "the kernel to kill at the limit")
