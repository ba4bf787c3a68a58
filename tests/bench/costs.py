"""What reliefd costs, and how it copes with many cgroups. Each function returns plain figures."""

import re
import time
from collections.abc import Callable

from daemons import Peer
from harness.guest import Guest
from harness.incidents import INCIDENTS
from harness.large_host import fill_with_services, unit_cpu_percent, unit_cpu_seconds
from harness.machine import BootOptions
from harness.prevention import PREVENTING_CONFIG
from harness.reliefd import SHORT_CONFIG, Reliefd
from harness.web import Web
from peers import Setup

CROWDED_HOST = BootOptions(flavour="full", memory_mb=2048)
RESIDENT_CGROUPS = 300
IDLE_ROUNDS = 3
IDLE_SECONDS = 20

REACTION_HOST = BootOptions(flavour="full", memory_mb=1536)
REACTION_CGROUPS = 1000
REACTIONS = 30

PROBE_HOST = BootOptions(flavour="full")
PROBE_ROUNDS = 3
PROBE_SECONDS = 3
PROBE_WORKLOADS: dict[str, tuple[str, dict[str, str]]] = {
    "context switches": ("taskset --cpu-list 0 pingpong", {}),
    "direct I/O": ("flood --processes 2", {}),
    "reclaim": ("scan", {"MemoryMax": "40M"}),
}

# With no rule there is no sampling, and the probes are all that is left.
PROBES_ONLY = "".join(
    f"[rule {name}]\nmode = off\n" for name in "memory io cpu logins last-resort lock-up explain".split()
)

# The daemon's part in "reliefctl status", without the start of a process.
STATUS_CLIENT = """
import socket, time
for _ in range(10):
    time.sleep(0.3)
    start = time.monotonic()
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("/run/reliefd/control")
        client.sendall(b'{"version": 1, "command": "status"}\\n')
        assert b'"ok":true' in client.makefile("rb").readline()
    print(1000 * (time.monotonic() - start))
"""


def _probe_seconds(guest: Guest) -> Callable[[], float]:
    """Returns a reader of the kernel's own count of the time spent in reliefd's probes."""
    guest.write("/proc/sys/kernel/bpf_stats_enabled", "1")
    guest.reusable = False
    # grep fails if reliefd closes some other file meanwhile.
    reply = guest.run(f"grep -l run_time_ns /proc/{Reliefd(guest).pid()}/fdinfo/*", check=False)
    programs = reply.stdout.split()
    if not programs:
        raise RuntimeError(f"reliefd has no probes loaded. {reply.stderr}")
    return lambda: sum(int(guest.read(path).split("run_time_ns:")[1].split()[0]) for path in programs) / 1e9


def _idle_cpu_percents(guest: Guest) -> dict[str, float]:
    """reliefd is charged for the kernel's trigger threads and for its probes too."""
    monitors = guest.run("pgrep -x -P 2 psimon", timeout=300).stdout.split()
    probe_seconds = _probe_seconds(guest)

    def sample() -> dict[str, float]:
        nanoseconds = sum(int(guest.read(f"/proc/{pid}/schedstat").split()[0]) for pid in monitors)
        return {
            "reliefd": unit_cpu_seconds(guest, "reliefd.service") + nanoseconds / 1e9 + probe_seconds(),
            "earlyoom": unit_cpu_seconds(guest, "earlyoom.service"),
            "clock": guest.now(),
        }

    time.sleep(8)  # for the stir of these commands to die down
    before = sample()
    time.sleep(IDLE_SECONDS)
    spent = {name: value - before[name] for name, value in sample().items()}
    return {name: 100 * spent[name] / spent["clock"] for name in ("reliefd", "earlyoom")}


def resident_kib(guest: Guest) -> int:
    """Its children add only the pages that they do not share with the daemon. Those that it starts for
    one job on a disk share them all."""
    daemon = Reliefd(guest).pid()
    children = guest.run(["pgrep", "-P", str(daemon), "^reliefd-"]).stdout.split()
    return sum(
        int(kib)
        for pid in [daemon, *children]
        for kib in re.findall(
            r"^Rss: +(\d+)" if pid == daemon else r"^Private_\w+: +(\d+)",
            guest.read(f"/proc/{pid}/smaps_rollup"),
            re.MULTILINE,
        )
    )


def measure_idle(guest: Guest) -> dict[str, dict[str, list[float]]]:
    """Both daemons run at once, beside a protected service and a batch job that sleep."""
    guest.start_unit("web.service", ["sleep", "inf"])
    guest.start_unit("job.service", ["sleep", "inf"], "batch.slice")
    Peer("earlyoom").install(guest, Setup("earlyoom"))
    fill_with_services(guest, RESIDENT_CGROUPS)
    figures = {}
    for state, config in (("off", SHORT_CONFIG), ("on", PREVENTING_CONFIG)):
        Reliefd(guest).start(config)
        Reliefd(guest).status()  # a full sample, so that every table is in use
        rounds = [
            _idle_cpu_percents(guest) | {"resident_kib": resident_kib(guest)} for _ in range(IDLE_ROUNDS)
        ]
        figures[state] = {name: [one[name] for one in rounds] for name in rounds[0]}
        Reliefd(guest).stop()
    return figures


def measure_reactions_msec(guest: Guest) -> list[float]:
    """From the wake-up to the first action, in scan, over and over."""
    fill_with_services(guest, REACTION_CGROUPS)
    web = Web(guest)
    reliefd = Reliefd(guest)
    reliefd.start(SHORT_CONFIG + "[rule memory]\nrelease-after = 1s\n")
    reactions = []
    for _ in range(REACTIONS):
        web.wait_healthy(3)
        job = INCIDENTS["scan"].start_batch(guest)
        action = reliefd.wait_event(event="action", since=job.start_time)
        reactions.append(int(action["reaction_usec"]) / 1000)
        job.stop()
        with guest.fast_disks():
            guest.run("dd if=/slow/scan.data iflag=nocache count=0 status=none")
            reliefd.wait_event(event="resolved", incident=action["incident"])
    return reactions


def _command_msec(guest: Guest, command: str) -> float:
    script = f"start=$EPOCHREALTIME; {command} > /dev/null; echo $start $EPOCHREALTIME"
    start, end = map(float, guest.run(["bash", "-ec", script], timeout=120).stdout.split())
    return 1000 * (end - start)


def measure_tools(guest: Guest) -> dict[str, list[float]]:
    """reliefd only observes, so scan goes on thrashing the host. top runs on a terminal."""
    web = Web(guest)
    Reliefd(guest).start(SHORT_CONFIG.replace("enforce", "observe"))
    for command in ("status", "diagnose"):
        guest.run(f"reliefctl {command}")  # the emulator translates a program the first time
    job = INCIDENTS["scan"].start_batch(guest)
    web.wait_bad(3)
    figures = {
        "status_msec": [_command_msec(guest, "reliefctl status") for _ in range(10)],
        "true_msec": [_command_msec(guest, "/bin/true") for _ in range(10)],
        "answer_msec": [
            float(word) for word in guest.run(["python3", "-c", STATUS_CLIENT], timeout=120).stdout.split()
        ],
        "diagnose_msec": [_command_msec(guest, "reliefctl diagnose") for _ in range(3)],
    }
    job.stop()
    with guest.fast_disks():
        web.wait_healthy(2)
        fill_with_services(guest, REACTION_CGROUPS)
    guest.start_unit(
        "top.service", ["reliefctl", "top"], properties={"TTYPath": "/dev/tty2", "StandardOutput": "tty"}
    )
    time.sleep(8)
    return figures | {"top_cpu_percent": [unit_cpu_percent(guest, "top.service", 10)]}


def measure_probe_percents(guest: Guest) -> dict[str, list[float]]:
    """The time spent in the probes, against the CPU time of a workload that does little but run into them."""
    Reliefd(guest).start(PROBES_ONLY)
    probe_seconds = _probe_seconds(guest)

    def one_round() -> float:
        probes, work = probe_seconds(), unit_cpu_seconds(guest, "job.service")
        time.sleep(PROBE_SECONDS)
        return 100 * (probe_seconds() - probes) / (unit_cpu_seconds(guest, "job.service") - work)

    figures = {}
    with guest.fast_disks():
        for name, (command, properties) in PROBE_WORKLOADS.items():
            job = guest.start_unit("job.service", command.split(), properties=properties)
            job.wait_progress()
            figures[name] = [one_round() for _ in range(PROBE_ROUNDS)]
            job.stop()
    return figures
