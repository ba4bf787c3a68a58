"""The seven incidents that the tests, the demo and the benchmark play."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from .guest import Guest
from .unit import Unit
from .web import Web

JOB_CGROUP = "/batch.slice/job.service"


class Outcome(enum.Enum):
    """What reliefd should do to the batch job."""

    ENDED = enum.auto()
    THROTTLED = enum.auto()
    UNTOUCHED = enum.auto()


@dataclass(frozen=True)
class Incident:
    name: str
    story: str
    batch_command: str
    outcome: Outcome
    cause: str | None
    ends_in_oom_kill: bool = False  # without reliefd
    demo_seconds: int = 20
    web_arguments: str = ""
    web_properties: dict[str, str] = field(default_factory=dict)
    batch_slice_properties: dict[str, str] = field(default_factory=dict)

    def start_web(self, guest: Guest) -> Web:
        return Web(guest, self.web_arguments.split(), self.web_properties)

    def start_batch(self, guest: Guest, properties: Mapping[str, str] | None = None) -> Unit:
        if settings := [f"{key}={value}" for key, value in self.batch_slice_properties.items()]:
            guest.run(["systemctl", "set-property", "--runtime", "batch.slice", *settings])
        return guest.start_unit("job.service", self.batch_command.split(), "batch.slice", properties)


INCIDENTS = {
    incident.name: incident
    for incident in (
        Incident(
            "plateau",
            "a batch job takes the memory that holds web's file, then sits on it",
            "grow --mb-per-second 60 --until-available-mb 170",
            Outcome.ENDED,
            cause="memory",
            demo_seconds=28,
        ),
        Incident(
            "leak",
            "a batch job leaks 30 MB a second",
            "grow --mb-per-second 30",
            Outcome.ENDED,
            cause="memory",
            ends_in_oom_kill=True,
            demo_seconds=40,
        ),
        Incident(
            "spike",
            "a batch job takes memory as fast as it can",
            "grow",
            Outcome.ENDED,
            cause="memory",
            ends_in_oom_kill=True,
        ),
        Incident(
            "scan",
            "a batch job reads a huge file, pushing web's out of the page cache",
            "scan",
            Outcome.THROTTLED,
            cause="memory",
        ),
        Incident(
            "flood",
            "a batch job floods the disk that web reads from",
            "flood --processes 32",
            Outcome.THROTTLED,
            cause="io",
            web_arguments="--pages 4",
            web_properties={"MemoryMax": "300M"},
        ),
        Incident(
            "spin",
            "a batch job's 16 busy threads outweigh web on both CPUs",
            "spin --threads 16",
            Outcome.THROTTLED,
            cause="cpu",
            web_arguments="--cpu-usec 6000",
            batch_slice_properties={"CPUWeight": "1000"},
        ),
        Incident(
            "calm",
            "a batch job grows to a size that fits",
            "grow --mb-per-second 60 --size-mb 250",
            Outcome.UNTOUCHED,
            cause=None,
        ),
    )
}
