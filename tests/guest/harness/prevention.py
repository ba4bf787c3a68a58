"""Standing claims, as reliefd makes them and as an expert would."""

from contextlib import suppress
from typing import Any

from .guest import Guest
from .reliefd import SHORT_CONFIG, Reliefd

PREVENT = "[daemon]\nprevent = yes\n"
PREVENTING_CONFIG = SHORT_CONFIG + PREVENT
LEARNT_PATH = "/var/lib/reliefd/learnt.json"

EXPERTS_MODEL = "rbps=40000000 rseqiops=500 rrandiops=500 wbps=40000000 wseqiops=500 wrandiops=500"
EXPERTS_QOS = "enable=1 ctrl=user rpct=95 rlat=10000 wpct=95 wlat=10000 min=50 max=90"


def set_as_an_expert(guest: Guest, service: str, low_mb: int = 380) -> None:
    """For a service in system.slice. The expert knows its working set, and the slow disk's limits."""
    disk = guest.slow_disk_number()
    guest.run(
        f"systemctl set-property --runtime system.slice MemoryLow={low_mb}M CPUWeight=10000 IOWeight=10000"
        f" && for unit in {service} $(systemctl show --value --property=Slice {service}); do"
        f" systemctl set-property --runtime $unit MemoryLow={low_mb}M; done"
        " && systemctl set-property --runtime batch.slice CPUWeight=idle IOWeight=100"
    )
    guest.write(f"{guest.cgroup_root}/io.cost.model", f"{disk} ctrl=user model=linear {EXPERTS_MODEL}")
    guest.write(f"{guest.cgroup_root}/io.cost.qos", f"{disk} {EXPERTS_QOS}")


def claims(guest: Guest, **wanted: str) -> list[Any]:
    return [claim for claim in Reliefd(guest).status()["claims"] if wanted.items() <= claim.items()]


def show_saturation(guest: Guest, script: str, seconds: int = 15) -> None:
    """Runs batch work in the scratch folder, and returns once reliefd has let go of it."""
    argv = ["sh", "-c", f"mkdir -p /slow/scratch/first && cd /slow/scratch/first && {script}"]
    job = guest.start_unit("first-job.service", argv, "batch.slice")
    guest.sleep_until(job.start_time + seconds)
    with suppress(FileNotFoundError):  # it may have exited
        job.write("cgroup.kill", "1")
    guest.run("rm -r /slow/scratch/first && sync -f /slow", timeout=180)

    def is_at_rest() -> bool:
        guest.sleep_until(guest.now() + 1)
        return not any(rule["incident"] for rule in Reliefd(guest).status()["rules"])

    if Reliefd(guest).pid():
        guest.wait_until(is_at_rest, 180, "the incident to end")
