"""Past its limits on cgroups, reliefd says so and goes on protecting."""

import pytest

from harness.contest import contest_config, start_contestant, start_rival
from harness.outcomes import ENDING_ACTIONS

pytestmark = pytest.mark.slow

MAKE = (
    "import os, sys\nfor number in range(int(sys.argv[2])): os.mkdir(f'/sys/fs/cgroup{sys.argv[1]}/{number}')"
)


def start_capped(reliefd, config):
    reliefd.override("MemoryMax=64M")
    reliefd.start(config)


def make_cgroups(guest, count):
    guest.reusable = False
    crowd = guest.start_unit("crowd.service", ["sleep", "inf"], properties={"Delegate": "yes"})
    guest.run(["python3", "-c", MAKE, crowd.cgroup, str(count)], timeout=120)


def wait_limitation(guest, reliefd, words):
    guest.wait_until(lambda: words in str(reliefd.status()["limitations"]), 120, f"a word of {words!r}")


FAR_DOWN = {"32 levels": "/a" * 40, "511 bytes": f"/{'a' * 250}" * 3, "64 levels": "/a" * 80}


def start_far_down(guest, limit, command):
    """Not one of the guest's own programs, whose reports have no room for such a path."""
    home = f"/sys/fs/cgroup/batch.slice/job.service{FAR_DOWN[limit]}"
    script = f"mkdir -p {home} && echo 0 > {home}/cgroup.procs && exec {command}"
    return start_rival(guest, ["sh", "-c", script])


@pytest.mark.parametrize("limit", ["32 levels", "511 bytes"])
def test_hog_cannot_hide_far_down(guest, reliefd, limit):
    start_capped(reliefd, contest_config("freeze"))
    start_contestant(guest)

    job = start_far_down(guest, limit, "taskset --cpu-list 0 sh -c 'yes & yes & yes & yes' > /dev/null")

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup, result="ok")
    wait_limitation(guest, reliefd, limit)


@pytest.mark.parametrize("limit", ["64 levels", "511 bytes"])
def test_leak_cannot_hide_far_down(guest, reliefd, limit):
    start_capped(reliefd, "[daemon]\nmode = enforce\n")

    job = start_far_down(guest, limit, "tail /dev/zero")

    reliefd.wait_event(event="action", action=ENDING_ACTIONS, result="ok")
    job.wait_ended()
    assert not guest.oom_kills()


def test_too_many_watched_cgroups(guest, reliefd):
    make_cgroups(guest, 300)
    start_capped(
        reliefd, contest_config("freeze") + "[group protected]\ncgroups += system.slice/crowd.service/*\n"
    )
    wait_limitation(guest, reliefd, "Too many cgroups are watched")

    _, job = start_contestant(guest), start_rival(guest)

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup, result="ok")
