"""What scenarios rely on the guest for."""

import pytest

from harness.guest import SPARE_DISK


def test_command_that_outlasts_its_timeout_is_killed(guest):
    with pytest.raises(TimeoutError):
        guest.run("sleep 1000", timeout=1)

    assert guest.run("pgrep --runstates S,R --exact sleep", check=False).status == 1


def test_reset_undoes_a_scenario(guest):
    job = guest.start_unit("job.service", ["spin"], slice="batch-low.slice", properties={"CPUWeight": "50"})
    job.write("cgroup.freeze", "1")
    assert job.holds() == {"cpu.weight": "50", "cgroup.freeze": "1"}
    guest.run(f"mkswap {SPARE_DISK} && swapon {SPARE_DISK} && mkdir -p /etc/reliefd/conf.d")
    guest.write("/etc/reliefd/conf.d/extra.ini", "[daemon]\n")

    guest.reset()

    assert not job.is_running()
    assert SPARE_DISK not in guest.read("/proc/swaps")
    assert guest.read("/sys/fs/cgroup/cgroup.subtree_control").split() == ["memory", "pids"]
    with pytest.raises(FileNotFoundError):
        guest.read("/etc/reliefd/conf.d/extra.ini")


@pytest.mark.slow
def test_guest_survives_patching_its_own_code(guest):
    guest.start_unit("busy.service", "taskset --cpu-list 0 pingpong".split())
    toggle = "for i in $(seq 1500); do echo $((i % 2)) > /proc/sys/kernel/sched_schedstats; done"

    guest.run(["taskset", "--cpu-list", "1", "bash", "-c", toggle], timeout=120)

    assert "int3" not in guest.console_log()
