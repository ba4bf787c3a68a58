"""An incident on a host, both varied by a seed. Seed 0 is the incident as the tests play it."""

import dataclasses
import random
from dataclasses import dataclass

from harness.guest import SPARE_DISK, Guest
from harness.incidents import INCIDENTS, Incident
from harness.machine import BootOptions
from harness.unit import Unit

SWAP_MB = 256


@dataclass(frozen=True)
class Variant:
    incident: Incident
    seed: int
    memory_mb: int = 1024
    swap_mb: int = 0
    bystanders_mb: tuple[int, ...] = ()

    @property
    def boot_options(self) -> BootOptions:
        return BootOptions(flavour="full", memory_mb=self.memory_mb)

    def prepare_host(self, guest: Guest) -> list[Unit]:
        """Returns the bystanders. The first sits among the batch jobs, where a careless kill finds it."""
        if self.swap_mb:
            guest.run(f"mkswap {SPARE_DISK} {self.swap_mb * 1024} && swapon {SPARE_DISK}")
        return [
            guest.start_unit(
                f"bystander{number}.service",
                ["grow", "--size-mb", str(size_mb)],
                slice="system.slice" if number else "batch.slice",
            )
            for number, size_mb in enumerate(self.bystanders_mb)
        ]


def _vary_incident(incident: Incident, chance: random.Random) -> Incident:
    def pick(low: int, high: int) -> int:
        return chance.randint(low, high)

    commands = {
        "plateau": f"grow --mb-per-second {pick(40, 90)} --until-available-mb {pick(130, 200)}",
        "leak": f"grow --mb-per-second {pick(30, 50)}",
        "flood": f"flood --processes {pick(24, 48)}",
        "spin": f"spin --threads {pick(6, 24)}",
        "calm": f"grow --mb-per-second {pick(40, 90)} --size-mb {pick(150, 260)}",
    }
    incident = dataclasses.replace(
        incident, batch_command=commands.get(incident.name, incident.batch_command)
    )
    if incident.name == "flood":
        return dataclasses.replace(incident, web_properties={"MemoryMax": f"{pick(295, 315)}M"})
    if incident.name == "spin":
        return dataclasses.replace(
            incident,
            web_arguments=f"--cpu-usec {pick(4500, 6000)}",
            batch_slice_properties={"CPUWeight": str(pick(700, 3000))},
        )
    return incident


def variant_of(name: str, seed: int) -> Variant:
    if seed == 0:
        return Variant(INCIDENTS[name], seed)
    # The host depends on the seed alone, so one boot serves all of a seed's incidents.
    host = random.Random(seed)
    return Variant(
        _vary_incident(INCIDENTS[name], random.Random(f"{name} {seed}")),
        seed,
        memory_mb=host.randrange(1024, 1281, 64),
        swap_mb=SWAP_MB if seed % 3 == 0 else 0,
        bystanders_mb=tuple(host.randint(10, 35) for _ in range(host.randint(1, 3))),
    )
