"""The contestants: how each is started, and when it acted."""

import hashlib
import re
from dataclasses import dataclass

from harness.agent import USEC_PER_SEC
from harness.disks import PRODUCT_BUILD
from harness.guest import Guest
from harness.outcomes import ENDING_ACTIONS
from harness.prevention import EXPERTS_MODEL, EXPERTS_QOS, PREVENT, set_as_an_expert, show_saturation
from harness.reliefd import SHORT_CONFIG, Reliefd
from harness.unit import Unit
from peers import SETUPS, Knowledge, Setup
from scenarios import DATABASE, Scenario

TRACING = "/sys/kernel/tracing"

# What the expert adds to the service's sizes.
LOW_MARGIN_MB = 30
KILL_MARGIN_MB = 20
LEAST_AVAILABLE_MB = 100


@dataclass(frozen=True)
class Action:
    time: float
    is_ending: bool


def keep_controllers(guest: Guest) -> None:
    """batch.slice and its jobs then have io.max and cpu.max."""
    properties = {"IOAccounting": "yes", "CPUWeight": "100"}
    guest.start_unit("controllers.service", ["sleep", "infinity"], "batch.slice", properties)


class Daemon:
    """As it stands, no daemon at all."""

    name = "none"
    unit = ""  # whose CPU time is reported

    def settings(self) -> str:
        """Results are measured again when this changes."""
        return ""

    def start(self, guest: Guest, scenario: Scenario, service: Unit) -> None:
        pass

    def finish(self, guest: Guest) -> list[Action]:
        """Raises if it has not lasted."""
        return []


class Reacting(Daemon):
    """With the README's configuration."""

    name = "reliefd"
    unit = "reliefd.service"
    _config = SHORT_CONFIG

    def settings(self) -> str:
        return hashlib.sha256((PRODUCT_BUILD / "daemon/reliefd").read_bytes()).hexdigest() + self._config

    def start(self, guest: Guest, scenario: Scenario, service: Unit) -> None:
        Reliefd(guest).start(f"{self._config}[group protected]\ncgroups += {service.name}\n")

    def finish(self, guest: Guest) -> list[Action]:
        guest.run(f"systemctl is-active {self.unit}")
        return [
            Action(entry.time, entry["action"] in ENDING_ACTIONS)
            for entry in Reliefd(guest).events(event="action")
        ]


class Preventing(Reacting):
    """It is told no size or speed. Where the disk is the trouble, it has seen that saturated once."""

    name = "reliefd-prevent"
    _config = SHORT_CONFIG + PREVENT

    def start(self, guest: Guest, scenario: Scenario, service: Unit) -> None:
        super().start(guest, scenario, service)
        if any(remedy.cause == "io" for remedy in scenario.remedies):
            script = scenario.jobs[0].script.removeprefix("cd /slow/scratch; ").removeprefix("exec ")
            show_saturation(guest, script, 8)


class Oracle(Daemon):
    """It is told the culprit and the remedy, and applies that on the service's first trigger."""

    name = "oracle"
    TRIGGERS_MSEC = {
        "memory": "--memory-msec 20 --io-msec 100",
        "io": "--io-msec 150",
        "cpu": "--cpu-msec 150",
    }

    def settings(self) -> str:
        return repr(self.TRIGGERS_MSEC)

    def start(self, guest: Guest, scenario: Scenario, service: Unit) -> None:
        keep_controllers(guest)
        self._units = []
        for remedy in scenario.remedies:
            argv = ["oracle", "--cgroup", service.cgroup, *self.TRIGGERS_MSEC[remedy.cause].split()]
            argv += ["--knob", remedy.knob, "--value", remedy.value.replace("DISK", guest.slow_disk_number())]
            self._units.append(guest.start_unit(f"oracle-{remedy.cause}.service", argv, "harness.slice"))
            guest.wait_until(self._units[-1].reports, 30, "the oracle")

    def finish(self, guest: Guest) -> list[Action]:
        reports = (report for unit in self._units for report in unit.reports()[1:])
        return [Action(report.values["acted_usec"] / USEC_PER_SEC, False) for report in reports]


class Peer(Daemon):
    """Its actions are dated by tracing the signals that its threads send."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._make_setup = SETUPS[name]

    def settings(self) -> str:
        return repr((self._make_setup(Knowledge("/", 0, 0)), KILL_MARGIN_MB, LEAST_AVAILABLE_MB))

    def start(self, guest: Guest, scenario: Scenario, service: Unit) -> None:
        least_mb = max(scenario.service.cache_mb + KILL_MARGIN_MB, LEAST_AVAILABLE_MB)
        known = Knowledge(service.cgroup, least_mb, guest.meminfo_mb()["MemAvailable"] - least_mb)
        self.install(guest, self._make_setup(known))
        guest.run(
            f"cd {TRACING} && echo 64 > buffer_size_kb && echo mono > trace_clock && echo > trace"
            f" && echo 1 > options/event-fork && ls /proc/{self._pid}/task > set_event_pid"
            " && echo 'sig == 9 || sig == 15' > events/signal/signal_generate/filter"
            " && echo 1 > events/signal/signal_generate/enable"
        )

    def install(self, guest: Guest, setup: Setup) -> None:
        self._package = setup.package
        files = dict(setup.files)
        if setup.command:
            drop_in = f"/run/systemd/system/{setup.package}.service.d/bench.conf"
            files[drop_in] = f"[Service]\nExecStart=\nExecStart={setup.command}"
        for path, text in files.items():
            guest.run(["mkdir", "-p", path.rpartition("/")[0]])
            guest.write(path, text)
        guest.run(
            f"{setup.preparation} && systemctl daemon-reload && systemctl start {setup.package}.service"
        )
        self._pid = self._main_pid(guest)

    def finish(self, guest: Guest) -> list[Action]:
        trace = guest.run(
            f"cd {TRACING} && echo 0 > events/enable && echo 0 > options/event-fork"
            " && echo > set_event_pid && cat trace"
        ).stdout
        # The kernel's OOM killer may have taken it, which is a result; failing to start is not.
        if self._main_pid(guest) != self._pid and not guest.oom_kills():
            raise RuntimeError(
                f"{self.name} exited:\n" + guest.run(f"journalctl -n 30 -u {self._package}").stdout
            )
        guest.run(f"systemctl stop {self._package}.service {self._package}.sock[e]t")
        guest.run("rm -rf /run/systemd/oomd.conf.d")
        return [Action(float(time), True) for time in re.findall(r"([\d.]+): signal_generate", trace)]

    def _main_pid(self, guest: Guest) -> int:
        return int(guest.run(f"systemctl show --value --property=MainPID {self._package}.service").stdout)


class Expert(Peer):
    """Static settings with the true working set and disk model, beside a tuned killer."""

    def __init__(self, killer: str) -> None:
        super().__init__(f"{killer}-tuned")
        self.name = f"expert-{killer}"

    def settings(self) -> str:
        return super().settings() + repr((EXPERTS_MODEL, EXPERTS_QOS, LOW_MARGIN_MB))

    def start(self, guest: Guest, scenario: Scenario, service: Unit) -> None:
        set_as_an_expert(
            guest, service.name, scenario.service.cache_mb + scenario.service.heap_mb + LOW_MARGIN_MB
        )
        protected = f"{guest.cgroup_root}{service.cgroup} {guest.cgroup_root}/system.slice/{DATABASE}.service"
        guest.run(
            f"for cgroup in {protected}; do for pid in $(grep -sh . $cgroup/cgroup.procs); do"
            " echo -1000 > /proc/$pid/oom_score_adj; done; done; true"
        )
        super().start(guest, scenario, service)


PEERS = [Peer(name) for name in SETUPS]
EXPERTS = [Expert("earlyoom"), Expert("oomd")]
DAEMONS = {daemon.name: daemon for daemon in (Daemon(), *PEERS, *EXPERTS, Oracle(), Reacting(), Preventing())}
