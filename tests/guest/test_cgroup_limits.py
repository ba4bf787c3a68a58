"""Past its limits on cgroups, reliefd says so and goes on protecting."""

import pytest

from harness.contest import SPINNERS, contest_config, start_contest, start_contestant, start_rival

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
    guest.run(["python3", "-c", MAKE, crowd.cgroup, str(count)], timeout=600)


def wait_limitation(guest, reliefd, words):
    guest.wait_until(lambda: words in str(reliefd.status()["limitations"]), 120, f"a word of {words!r}")


@pytest.mark.parametrize(
    "below, words", [("/a" * 80, "32 levels"), (f"/{'a' * 250}" * 3, "511 bytes")], ids=["deep", "long"]
)
def test_job_cannot_hide_far_down(guest, reliefd, below, words):
    start_capped(reliefd, contest_config("freeze"))
    start_contestant(guest)
    home = f"/sys/fs/cgroup/batch.slice/job.service{below}"
    script = f"mkdir -p {home} && echo 0 > {home}/cgroup.procs && exec {SPINNERS}"

    job = start_rival(guest, ["sh", "-c", script], {"Delegate": "yes"})

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup, result="ok")
    wait_limitation(guest, reliefd, words)


def test_too_many_watched_cgroups(guest, reliefd):
    make_cgroups(guest, 300)
    start_capped(
        reliefd, contest_config("freeze") + "[group protected]\ncgroups += system.slice/crowd.service/*\n"
    )
    wait_limitation(guest, reliefd, "Too many cgroups are watched")

    _, job = start_contestant(guest), start_rival(guest)

    reliefd.wait_event(event="action", action="freeze", target=job.cgroup, result="ok")


def test_too_many_cgroups(guest, reliefd):
    start_capped(reliefd, contest_config("freeze"))
    guest.run("sysctl fs.inotify.max_user_watches=100000 && reliefctl pause")
    _, job = start_contest(guest)
    pid = reliefd.pid()

    make_cgroups(guest, 16400)

    wait_limitation(guest, reliefd, "over 16384 cgroups")
    guest.run("reliefctl resume")
    reliefd.wait_event(event="action", action="freeze", target=job.cgroup, result="ok", timeout=300)
    assert reliefd.pid() == pid
