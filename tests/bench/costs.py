"""What reliefd costs, and how it copes with many cgroups. Each function returns plain figures."""

import re
import time

from daemons import DAEMONS
from harness.guest import Guest
from harness.incidents import INCIDENTS
from harness.large_host import fill_with_services, unit_cpu_percent, unit_cpu_seconds
from harness.machine import BootOptions
from harness.reliefd import SHORT_CONFIG, Reliefd
from harness.web import Web
from play import work_per_second

CROWDED_HOST = BootOptions(flavour="full", memory_mb=2048)
CGROUP_COUNTS = (10, 300, 3000)
IDLE_SECONDS = 20

REACTION_HOST = BootOptions(flavour="full", memory_mb=1536)
REACTION_CGROUPS = 1000
REACTIONS = 10

PROBE_HOST = BootOptions(flavour="full")
PROBE_ROUNDS = 5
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


def _idle_cpu_percents(guest: Guest) -> dict[str, float]:
    """reliefd is charged for the kernel's trigger threads and for its probes too."""
    monitors = guest.run("pgrep -x -P 2 psimon", timeout=300).stdout.split()
    programs = guest.run(f"grep -l run_time_ns /proc/{Reliefd(guest).pid()}/fdinfo/*").stdout.split()

    def sample() -> dict[str, float]:
        nanoseconds = sum(int(guest.read(f"/proc/{pid}/schedstat").split()[0]) for pid in monitors)
        nanoseconds += sum(int(guest.read(path).split("run_time_ns:")[1].split()[0]) for path in programs)
        return {
            "reliefd": unit_cpu_seconds(guest, "reliefd.service") + nanoseconds / 1e9,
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


def measure_idle(guest: Guest) -> dict[str, dict[str, float]]:
    """Both daemons run at once, beside a protected service that sleeps."""
    guest.write("/proc/sys/kernel/bpf_stats_enabled", "1")
    guest.start_unit("web.service", ["sleep", "inf"])
    DAEMONS["earlyoom"].start(guest, INCIDENTS["calm"])
    Reliefd(guest).start()
    figures = {}
    for count in CGROUP_COUNTS:
        fill_with_services(guest, count)
        Reliefd(guest).status()  # a full sample, so that every table is in use
        figures[str(count)] = _idle_cpu_percents(guest) | {"resident_kib": resident_kib(guest)}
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


def measure_probe_work(guest: Guest) -> dict[str, dict[str, list[float]]]:
    """Each workload's rate with and without the probes, by turns."""
    reliefd = Reliefd(guest)
    figures: dict[str, dict[str, list[float]]] = {}
    with guest.fast_disks():
        for name, (command, properties) in PROBE_WORKLOADS.items():
            job = guest.start_unit("job.service", command.split(), properties=properties)
            rates = figures[name] = {"with": [], "without": []}
            for state in list(rates) * PROBE_ROUNDS:
                job.write("cgroup.freeze", "1")  # or the start would take long
                if state == "with":
                    reliefd.start(PROBES_ONLY)
                    if not reliefd.status()["probes"]:
                        raise RuntimeError("the probes have not loaded")
                else:
                    reliefd.stop()
                job.write("cgroup.freeze", "0")
                start_time = guest.now() + 2  # the emulator translates patched code again
                time.sleep(2 + PROBE_SECONDS)
                rates[state].append(work_per_second(job, start_time, start_time + PROBE_SECONDS))
            job.stop()
            guest.run("systemctl reset-failed")  # or systemd would refuse so many starts
    return figures
