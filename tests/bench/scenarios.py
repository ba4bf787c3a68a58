"""The incidents that the benchmark plays, each on a host. A seed varies both; seed 0 is the plain one."""

import dataclasses
import functools
import random
from dataclasses import dataclass, field
from typing import Any

from batch import BatchJob, Work
from harness.guest import SPARE_DISK, Guest
from harness.incidents import INCIDENTS, Incident, Outcome
from harness.jobs import JOBS, Job
from harness.machine import BootOptions
from harness.unit import Unit
from services import NGINX, POSTGRES, REDIS, Service

SWAP_MB = 256
GROWTH_SECONDS = 46
SUSTAINED_SECONDS = 300

JOB = "/batch.slice/job.service"


@dataclass(frozen=True)
class Remedy:
    """What the oracle writes at the service's first stall for this cause."""

    cause: str
    knob: str
    value: str  # DISK stands for the slow disk's number


@dataclass(frozen=True)
class Sweep:
    """Fixed limits for batch.slice, from tight to loose."""

    knob: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Drift:
    """What changes once the contestant has its numbers, and before the trouble."""

    web_mb: int = 0
    disk_speed: float = 1


@dataclass(frozen=True)
class Scenario:
    service: Service
    jobs: tuple[BatchJob, ...]
    remedies: tuple[Remedy, ...] = ()
    sweep: Sweep | None = None
    drift: Drift | None = None
    seconds: int = 30
    least_age_seconds: int = 0  # of the service, when the trouble starts
    is_harmless: bool = False  # so any step is a wrong one
    slice_properties: dict[str, str] = field(default_factory=dict)
    memory_mb: int = 1024
    swap_mb: int = 0
    database_mb: int = 0  # protected too, and idle
    bystanders_mb: tuple[int, ...] = ()

    @property
    def boot_options(self) -> BootOptions:
        return BootOptions(flavour="full", memory_mb=self.memory_mb)

    def prepare_host(self, guest: Guest) -> list[Unit]:
        """Returns the idle workloads. The first bystander sits where a careless kill finds it."""
        if self.swap_mb:
            guest.run(f"mkswap {SPARE_DISK} {self.swap_mb * 1024} && swapon {SPARE_DISK}")
        if settings := [f"{key}={value}" for key, value in self.slice_properties.items()]:
            guest.run(["systemctl", "set-property", "--runtime", "batch.slice", *settings])
        sizes_mb = {f"bystander{number}": size_mb for number, size_mb in enumerate(self.bystanders_mb)}
        sizes_mb |= {DATABASE: self.database_mb} if self.database_mb else {}
        units = [
            guest.start_unit(
                f"{name}.service",
                ["grow", "--size-mb", str(size_mb)],
                "batch.slice" if name == "bystander0" else "system.slice",
            )
            for name, size_mb in sizes_mb.items()
        ]
        guest.wait_until(
            lambda: [unit.progress() for unit in units] == list(sizes_mb.values()), 300, "the idle workloads"
        )
        return units


DATABASE = "postgresql-idle"  # the package has a unit of the plain name

END_JOB = Remedy("memory", f"{JOB}/cgroup.kill", "1")
LIMIT_CACHE = Remedy("memory", f"{JOB}/memory.high", "60M")
LIMIT_READS = Remedy("io", "/batch.slice/io.max", "DISK riops=150 rbps=10000000")
LIMIT_WRITES = Remedy("io", "/batch.slice/io.max", "DISK wbps=14000000")
LIMIT_CPU = Remedy("cpu", "/batch.slice/cpu.max", "50000 100000")

CACHE_SWEEP = Sweep("memory.high", tuple(f"{mb}M" for mb in (100, 200, 300, 450, 600, 750)))
READ_SWEEP = Sweep("io.max", tuple(f"DISK riops={count}" for count in range(200, 501, 40)))
WRITE_SWEEP = Sweep("io.max", tuple(f"DISK wbps={mb}000000" for mb in range(10, 41, 5)))
# The short period lets a job have more than the default one would.
CPU_SWEEP = Sweep("cpu.max", tuple(f"{percent * 200} 20000" for percent in range(35, 201, 15)))


def _of_web(incident: Incident, remedy: Remedy | None, sweep: Sweep | None = None) -> Scenario:
    is_ended = incident.outcome == Outcome.ENDED
    return Scenario(
        Service(web_arguments=incident.web_arguments, web_properties=incident.web_properties),
        (BatchJob(f"exec {incident.batch_command}", needed_endings=is_ended),),
        (remedy,) if remedy else (),
        sweep,
        seconds=GROWTH_SECONDS if is_ended else 30,
        is_harmless=incident.outcome == Outcome.UNTOUCHED,
        slice_properties=incident.batch_slice_properties,
    )


# The everyday forms of these two jobs hardly hurt nginx: the emulated CPUs hold them back.
WIDE_COMPILE = dataclasses.replace(JOBS["compile"], command=JOBS["compile"].command.replace("-j4", "-j16"))
LARGE_RSYNC = Job("rsync --ignore-times --whole-file --inplace --checksum-choice=none /slow/web.data copy")


def _of_application(service: Service, job: Job, remedy: Remedy, sweep: Sweep) -> Scenario:
    work = Work.TALLY if job.tallies else Work.DISK
    return Scenario(service, (BatchJob(job.script(), work=work),), (remedy,), sweep)


def _vary(chance: random.Random) -> dict[str, Incident]:
    pick = chance.randint
    changes: dict[str, dict[str, Any]] = {
        "plateau": {
            "batch_command": f"grow --mb-per-second {pick(40, 90)} --until-available-mb {pick(130, 200)}"
        },
        "leak": {"batch_command": f"grow --mb-per-second {pick(30, 50)}"},
        "flood": {
            "batch_command": f"flood --processes {pick(24, 48)}",
            "web_properties": {"MemoryMax": f"{pick(295, 315)}M"},
        },
        "spin": {
            "batch_command": f"spin --threads {pick(6, 24)}",
            "web_arguments": f"--cpu-usec {pick(4500, 6000)}",
            "batch_slice_properties": {"CPUWeight": str(pick(700, 3000))},
        },
        "calm": {"batch_command": f"grow --mb-per-second {pick(40, 90)} --size-mb {pick(150, 260)}"},
    }
    return {
        name: dataclasses.replace(incident, **changes.get(name, {})) for name, incident in INCIDENTS.items()
    }


def _scenarios(incidents: dict[str, Incident]) -> dict[str, Scenario]:
    replace = dataclasses.replace
    seven = {name: _of_web(incidents[name], END_JOB) for name in ("plateau", "leak", "spike")} | {
        "scan": _of_web(incidents["scan"], LIMIT_CACHE, CACHE_SWEEP),
        # web's reads double in its first minute, as its cache fragments. So all wait as long as the one that
        # first sees the disk saturated.
        "flood": replace(_of_web(incidents["flood"], LIMIT_READS, READ_SWEEP), least_age_seconds=40),
        "spin": _of_web(incidents["spin"], LIMIT_CPU, CPU_SWEEP),
        "calm": _of_web(incidents["calm"], None),
    }
    leak, scan, flood, spin = (seven[name] for name in ("leak", "scan", "flood", "spin"))
    crashing = BatchJob(
        f"exec timeout 1.5 {incidents['flood'].batch_command}",
        work=Work.NOWHERE,
        properties={"Restart": "always", "RestartSec": "1s", "StartLimitIntervalSec": "0"},
    )
    postgres_dd = _of_application(POSTGRES, JOBS["dd"], LIMIT_WRITES, WRITE_SWEEP)
    return seven | {
        "postgres-dd": postgres_dd,
        # A backup starts with a checkpoint of all that has changed since the last. So all have as much to
        # write as the one that first sees the disk saturated.
        "postgres-backup": replace(
            _of_application(POSTGRES, JOBS["pg_basebackup"], LIMIT_WRITES, WRITE_SWEEP), least_age_seconds=30
        ),
        "redis-leak": replace(leak, service=REDIS),
        "nginx-rsync": _of_application(NGINX, LARGE_RSYNC, LIMIT_WRITES, WRITE_SWEEP),
        # nginx needs so little that only a heavy weight on batch work leaves it less.
        "nginx-compile": replace(
            _of_application(NGINX, WIDE_COMPILE, LIMIT_CPU, CPU_SWEEP), slice_properties={"CPUWeight": "5000"}
        ),
        "crowd": replace(spin, jobs=(BatchJob("exec spin --threads 1", count=24),)),
        "crash-loop": replace(flood, jobs=(crashing,), sweep=None, least_age_seconds=0),
        "three-troubles": replace(
            flood,
            jobs=(
                replace(flood.jobs[0], name="flood"),
                BatchJob("exec spin --threads 4", "spin"),
                *leak.jobs,
            ),
            remedies=(LIMIT_READS, LIMIT_CPU, END_JOB),
            sweep=None,
            seconds=GROWTH_SECONDS,
            least_age_seconds=0,
        ),
        "large-host": replace(
            leak,
            jobs=(BatchJob("exec grow --mb-per-second 10 --size-mb 170", count=20, needed_endings=10),),
            remedies=(Remedy("memory", "/batch.slice/cgroup.kill", "1"),),
            memory_mb=8192,
            database_mb=5000,
        ),
        "set-grows": replace(scan, service=Service(cache_mb=230), drift=Drift(web_mb=345), sweep=None),
        "set-halves": Scenario(
            Service(),
            (BatchJob("exec thrash --mb-per-second 60 --size-mb ROOM_MB"),),
            drift=Drift(web_mb=175),
            seconds=60,
        ),
        # Not flood: in time, its web needs all of such a disk for itself.
        "disk-halves": replace(
            postgres_dd,
            remedies=(replace(LIMIT_WRITES, value="DISK wbps=7000000"),),
            drift=Drift(disk_speed=0.5),
            sweep=None,
        ),
        **{
            f"{name}-300": replace(seven[name], seconds=SUSTAINED_SECONDS, sweep=None)
            for name in SUSTAINED_OF
        },
    }


SUSTAINED_OF = ("scan", "flood", "spin")
SUSTAINED = [f"{name}-300" for name in SUSTAINED_OF]
NAMES = [name for name in _scenarios(INCIDENTS) if name not in SUSTAINED]
SEVEN = list(INCIDENTS)


@functools.cache
def scenario_of(name: str, seed: int) -> Scenario:
    if seed == 0:
        return _scenarios(INCIDENTS)[name]
    scenario = _scenarios(_vary(random.Random(f"incidents {seed}")))[name]
    # The host depends on the seed alone, so one boot serves nearly all of a seed's incidents.
    host = random.Random(seed)
    return dataclasses.replace(
        scenario,
        memory_mb=max(scenario.memory_mb, host.randrange(1024, 1281, 64)),
        # Redis brings its own.
        swap_mb=SWAP_MB if seed % 3 == 0 and scenario.service != REDIS else 0,
        bystanders_mb=tuple(host.randint(10, 35) for _ in range(host.randint(1, 3))),
    )
