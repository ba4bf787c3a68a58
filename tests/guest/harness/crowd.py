"""Many batch jobs that run the same command, started together."""

from .guest import Guest
from .unit import Unit

BATCH_SLICE = "/batch.slice"

TEMPLATE = """\
[Unit]
DefaultDependencies=no

[Service]
ExecStart={command}
Slice=batch.slice
TimeoutStopSec=1s
"""


def start_crowd(guest: Guest, count: int, command: str) -> list[Unit]:
    """In one call: started one by one, the first jobs would hold up the rest."""
    guest.write("/run/systemd/system/job@.service", TEMPLATE.format(command=command))
    jobs = [Unit(guest, f"job@{number}.service", "batch.slice") for number in range(count)]
    guest.run(["systemctl", "start", *(job.name for job in jobs)], timeout=120)
    return jobs
