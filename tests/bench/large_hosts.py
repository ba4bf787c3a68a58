"""What reliefd takes, in time and memory, on a host with thousands of watched cgroups."""

from collections.abc import Callable

from costs import resident_kib
from harness import large_host
from harness.agent import USEC_PER_SEC
from harness.guest import Guest
from harness.machine import BootOptions
from harness.reliefd import Reliefd
from harness.unit import Unit
from harness.web import WEB_CGROUP
from play import STALL_PERCENTS

HOST = BootOptions(memory_mb=4096)
SIZES = (1000, 3000, 10000)
TARGET_SIZE = 3000


def _seconds(guest: Guest, work: Callable[[], None]) -> float:
    start_time = guest.now()
    work()
    return guest.now() - start_time


def _has_no_process(guest: Guest) -> bool:
    return not Unit(guest, "reliefd.service", "system.slice").is_running()


def _measure_flood(guest: Guest) -> dict[str, float]:
    argv = ["onset", "--cgroup", WEB_CGROUP, *STALL_PERCENTS["io"].split()]
    onset = guest.start_unit("onset.service", argv, slice="harness.slice")
    guest.wait_until(onset.reports, 60, "onset to start")
    job = large_host.FLOOD.start_batch(guest)
    action = Reliefd(guest).wait_event(event="action", action="throttle", since=job.start_time)
    onset.stop()
    onsets = (report.values["stall_usec"] / USEC_PER_SEC for report in onset.reports())
    figures = {
        "throttle_seconds": action.time - min(time for time in onsets if time > job.start_time),
        "holding_cpu_percent": large_host.settled_cpu_percent(guest),
        "holding_resident_kib": resident_kib(guest),
        "stop_seconds": _seconds(guest, Reliefd(guest).stop),
    }
    job.stop()
    return figures


def measure_size(guest: Guest, size: int) -> dict[str, float]:
    large_host.fill_with_services(guest, size)
    guest.wait_until(lambda: _has_no_process(guest), 120, "the last reliefd to close its triggers")
    figures = {
        "start_seconds": _seconds(guest, lambda: Reliefd(guest).start(large_host.CONFIG)),
        "idle_cpu_percent": large_host.settled_cpu_percent(guest),
        "idle_resident_kib": resident_kib(guest),
    }
    churn = large_host.start_churn(guest)
    figures["churn_cpu_percent"] = large_host.settled_cpu_percent(guest)
    churn.stop()
    # Or the last web's pages would serve this one, outside its limit.
    guest.write("/proc/sys/vm/drop_caches", "1")
    web = large_host.FLOOD.start_web(guest)
    figures |= _measure_flood(guest)
    web.stop()
    return figures


def measure(guest: Guest) -> dict[str, dict[str, float]]:
    return {str(size): measure_size(guest, size) for size in SIZES}
