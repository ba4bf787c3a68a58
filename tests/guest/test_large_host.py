"""Thousands of watched cgroups. The benchmark holds the same costs to their targets; these bounds are wide
enough for a busy emulator, and a daemon that walks the tree passes them many times over."""

import pytest

from harness import large_host
from harness.web import WEB_CGROUP

pytestmark = [pytest.mark.slow, pytest.mark.boot(memory_mb=2048)]


def cgroups_with_triggers(reliefd):
    return {trigger["cgroup"] for trigger in reliefd.status()["triggers"]} - {"/"}


def test_service_is_protected_among_3000_watched_cgroups(guest, reliefd):
    large_host.fill_with_services(guest, 3000)
    reliefd.start(large_host.CONFIG)
    assert large_host.settled_cpu_percent(guest) < 10
    churn = large_host.start_churn(guest)
    assert large_host.settled_cpu_percent(guest) < 25
    churn.stop()

    web = large_host.FLOOD.start_web(guest)
    # All the triggers were taken when web started.
    guest.wait_until(lambda: WEB_CGROUP in cgroups_with_triggers(reliefd), 60, "web to be given triggers")
    assert len(cgroups_with_triggers(reliefd)) <= 256
    job = large_host.FLOOD.start_batch(guest)
    reliefd.wait_event(event="action", action="throttle", target=job.cgroup, result="ok", timeout=20)
    web.wait_healthy(3)
    assert sum("Too many cgroups are watched" in entry.message for entry in reliefd.journal()) == 1

    stop_time = guest.now()
    reliefd.stop()
    assert guest.now() - stop_time < 10
    assert not job.holds()
    web.wait_bad(3)
