"""A container host with thousands of services, all of which are protected."""

import time

from .agent import USEC_PER_SEC
from .guest import Guest
from .incidents import INCIDENTS
from .layouts import role_config
from .unit import Unit

CONFIG = role_config(
    "container-host",
    "[group protected]\ncgroups += system.slice/*.service\n[group batch]\ncgroups += batch.slice/*\n",
)
FLOOD = INCIDENTS["flood"]
SETTLE_SECONDS = 5
CPU_SECONDS = 10


def count_cgroups(guest: Guest) -> int:
    return int(guest.read(f"{guest.cgroup_root}/cgroup.stat").split()[1])


def fill_with_services(guest: Guest, total: int) -> None:
    """Each has a sleeping process. They go beside web, so they cannot be passed over as one idle subtree."""
    guest.reusable = False
    guest.run(["crowd", "--cgroups", str(max(total - count_cgroups(guest), 0))], timeout=600)


def start_churn(guest: Guest) -> Unit:
    """50 services a second come and go. They have no process: the guest could not start as many."""
    guest.reusable = False
    churn = guest.start_unit("churn.service", ["churn"])
    churn.wait_progress()
    return churn


def unit_cpu_seconds(guest: Guest, unit: str) -> float:
    return int(guest.read(f"{guest.cgroup_root}/system.slice/{unit}/cpu.stat").split()[1]) / USEC_PER_SEC


def unit_cpu_percent(guest: Guest, unit: str, seconds: float) -> float:
    """Of one CPU, over the next seconds."""
    before_seconds, start_time = unit_cpu_seconds(guest, unit), guest.now()
    time.sleep(seconds)
    return 100 * (unit_cpu_seconds(guest, unit) - before_seconds) / (guest.now() - start_time)


def settled_cpu_percent(guest: Guest) -> float:
    """Of all reliefd's processes, once the stir of the last command has died down."""
    time.sleep(SETTLE_SECONDS)
    return unit_cpu_percent(guest, "reliefd.service", CPU_SECONDS)
