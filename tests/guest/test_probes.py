"""The probes' figures, as status gives them, against stalls whose length is known."""

import time

import pytest

from harness.agent import USEC_PER_SEC
from harness.suspended_disk import suspended_disk

STALL_SECONDS = 3


def read_probes(guest, reliefd, unit):
    """Returns the unit's figures and its tasks', between two readings of the clock."""
    before = guest.now()
    status = reliefd.status()
    (figures,) = (entry for entry in status["watched"] if entry["cgroup"] == unit.cgroup)
    return before, figures, {task["tid"]: task for task in status["stalled_tasks"]}, guest.now()


@pytest.mark.short
def test_iowait_of_known_length_counts_while_it_lasts(guest, reliefd):
    web = guest.start_unit("web.service", ["sleep", "inf"])
    reliefd.start()
    with suspended_disk(guest) as read:
        earliest_start = guest.now()
        reader = web.spawn(read)
        guest.wait_until(lambda: guest.stall_share("io", web, 0.3) > 0.95, 30, "the read to block")
        latest_start = guest.now()
        time.sleep(STALL_SECONDS)

        before, figures, tasks, after = read_probes(guest, reliefd, web)
        # The status may be of a frame from just before it was asked for.
        for usec in (figures["iowait_usec"], tasks[reader]["iowait_usec"]):
            assert before - latest_start - 0.5 <= usec / USEC_PER_SEC <= after - earliest_start

    guest.wait_until(lambda: reader not in web.pids(), 30, "the read to finish")
    time.sleep(1)
    _, finished, tasks, _ = read_probes(guest, reliefd, web)
    assert finished["iowait_usec"] == pytest.approx(finished["pressure_usec"]["io"], rel=0.15)
    assert reader not in tasks
    time.sleep(1)
    assert read_probes(guest, reliefd, web)[1]["iowait_usec"] == finished["iowait_usec"]


@pytest.mark.short
def test_memstall_agrees_with_pressure(guest, reliefd):
    reliefd.start()
    limits = {"MemoryHigh": "32M", "CPUAffinity": "0"}
    web = guest.start_unit("web.service", "grow --size-mb 100".split(), properties=limits)
    guest.wait_until(
        lambda: guest.stall_share("memory", web, STALL_SECONDS) > 0.8, 60, "a stall on memory.high"
    )

    _, figures, tasks, _ = read_probes(guest, reliefd, web)

    # The thread that reports may stall too. The probes add that to the sum, and PSI counts an overlap once.
    (pid,) = web.pids()
    threads = map(int, guest.run(f"ls /proc/{pid}/task").stdout.split())
    summed_usec = sum(tasks[tid]["memstall_usec"] for tid in threads if tid in tasks)
    assert tasks[pid]["memstall_usec"] == pytest.approx(figures["pressure_usec"]["memory"], rel=0.25)
    assert figures["memstall_usec"] == pytest.approx(summed_usec, rel=0.25)
    reliefd.wait_event(event="dismissed", result="own-limit", sufferer=web.cgroup)


@pytest.mark.slow
@pytest.mark.portable
def test_every_wait_of_a_crowd_ends(guest, reliefd):
    """More tasks sleep at once than a kretprobe follows."""
    reliefd.start()
    web = guest.start_unit("web.service", ["flood"])
    guest.wait_until(lambda: web.progress() > 1000, 60, "the readers to queue up")
    web.write("cgroup.freeze", "1")
    guest.wait_until(web.is_frozen, 30, "them to stop")
    time.sleep(1)

    waited_usec = read_probes(guest, reliefd, web)[1]["iowait_usec"]

    assert waited_usec > 20 * USEC_PER_SEC
    time.sleep(1)
    assert read_probes(guest, reliefd, web)[1]["iowait_usec"] == waited_usec
