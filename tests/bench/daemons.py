"""The contestants: how each is set up, and when it first acted."""

import hashlib
import json
import re
from dataclasses import dataclass, field

from harness.agent import USEC_PER_SEC
from harness.disks import PRODUCT_BUILD
from harness.guest import Guest
from harness.incidents import JOB_CGROUP, Incident
from harness.prevention import PREVENTING_CONFIG, set_as_an_expert, show_saturation
from harness.reliefd import SHORT_CONFIG, Reliefd
from harness.web import WEB_CGROUP

TRACING = "/sys/kernel/tracing"

# What a unit needs for its siblings to have io.max and cpu.max.
CONTROLLER_PROPERTIES = {"IOAccounting": "yes", "CPUWeight": "100"}


class Daemon:
    """As it stands, no daemon at all."""

    name = "none"

    def settings(self) -> str:
        """Results are measured again when this changes."""
        return ""

    def start(self, guest: Guest, incident: Incident) -> None:
        pass

    def finish(self, guest: Guest) -> list[float]:
        """Returns the times of its actions. Raises if it has not lasted."""
        return []


class ReliefdDaemon(Daemon):
    name = "reliefd"

    def settings(self) -> str:
        return hashlib.sha256((PRODUCT_BUILD / "daemon/reliefd").read_bytes()).hexdigest() + SHORT_CONFIG

    def start(self, guest: Guest, incident: Incident) -> None:
        Reliefd(guest).start()

    def finish(self, guest: Guest) -> list[float]:
        guest.run("systemctl is-active reliefd.service")
        return [action.time for action in Reliefd(guest).events(event="action")]


class Preventing(ReliefdDaemon):
    """It is told no size or speed. It sees the disk saturated once, where that is the trouble."""

    name = "reliefd-prevent"

    def start(self, guest: Guest, incident: Incident) -> None:
        Reliefd(guest).start(PREVENTING_CONFIG)
        if incident.cause == "io":
            show_saturation(guest, incident.batch_command)
        self._start_time = guest.now()

    def finish(self, guest: Guest) -> list[float]:
        return [time for time in super().finish(guest) if time >= self._start_time]


class Oracle(Daemon):
    """Is told the culprit and the remedy, and applies that on web's first trigger."""

    name = "oracle"
    REMEDIES = {
        "plateau": ("cgroup.kill", "1"),
        "leak": ("cgroup.kill", "1"),
        "spike": ("cgroup.kill", "1"),
        "scan": ("memory.high", "60M"),
        "flood": ("io.max", "{disk} riops=150 rbps=10000000"),
        "spin": ("cpu.max", "50000 100000"),
    }
    TRIGGERS_MSEC = {
        "memory": "--memory-msec 50 --io-msec 150",
        "io": "--io-msec 150",
        "cpu": "--cpu-msec 150",
    }

    def settings(self) -> str:
        return repr((self.REMEDIES, self.TRIGGERS_MSEC))

    def start(self, guest: Guest, incident: Incident) -> None:
        self._unit = None
        if incident.cause:
            knob, value = self.REMEDIES[incident.name]
            argv = ["oracle", "--cgroup", WEB_CGROUP, *self.TRIGGERS_MSEC[incident.cause].split()]
            argv += ["--knob", f"{JOB_CGROUP}/{knob}", "--value", value.format(disk=guest.slow_disk_number())]
            self._unit = guest.start_unit("oracle.service", argv, "batch.slice", CONTROLLER_PROPERTIES)
            guest.wait_until(self._unit.reports, 30, "the oracle")

    def finish(self, guest: Guest) -> list[float]:
        reports = self._unit.reports()[1:] if self._unit else []
        return [report.values["acted_usec"] / USEC_PER_SEC for report in reports]


@dataclass
class Peer(Daemon):
    """Its actions are dated by tracing the signals that its threads send."""

    package: str
    is_tuned: bool = False
    files: dict[str, str] = field(default_factory=dict)
    command: str = ""  # in place of the unit's own
    preparation: str = "true"

    def __post_init__(self) -> None:
        self.name = f"{self.package}-tuned" if self.is_tuned else self.package
        self._unit = f"{self.package}.service"

    def settings(self) -> str:
        return repr(self)

    def start(self, guest: Guest, incident: Incident) -> None:
        files = dict(self.files)
        if self.command:
            files[f"/run/systemd/system/{self._unit}.d/bench.conf"] = (
                "[Service]\nExecStart=\nExecStart=" + self.command
            )
        for path, text in files.items():
            guest.run(["mkdir", "-p", path.rpartition("/")[0]])
            guest.write(path, text)
        guest.run(f"{self.preparation} && systemctl daemon-reload && systemctl start {self._unit}")
        self._pid = self._main_pid(guest)
        guest.run(
            f"cd {TRACING} && echo 64 > buffer_size_kb && echo mono > trace_clock && echo > trace"
            f" && echo 1 > options/event-fork && ls /proc/{self._pid}/task > set_event_pid"
            " && echo 'sig == 9 || sig == 15' > events/signal/signal_generate/filter"
            " && echo 1 > events/signal/signal_generate/enable"
        )

    def finish(self, guest: Guest) -> list[float]:
        trace = guest.run(
            f"cd {TRACING} && echo 0 > events/enable && echo 0 > options/event-fork"
            " && echo > set_event_pid && cat trace"
        ).stdout
        # The kernel's OOM killer may have taken it, which is a result; failing to start is not.
        if self._main_pid(guest) != self._pid and not guest.oom_kills():
            raise RuntimeError(
                f"{self.name} exited:\n" + guest.run(f"journalctl -n 30 -u {self._unit}").stdout
            )
        guest.run(f"systemctl stop {self._unit} {self.package}.sock[e]t && rm -rf /run/systemd/oomd.conf.d")
        return [float(time) for time in re.findall(r"([\d.]+): signal_generate", trace)]

    def _main_pid(self, guest: Guest) -> int:
        return int(guest.run(f"systemctl show --value --property=MainPID {self._unit}").stdout)


# The tuned peers know what the short configuration tells reliefd: web is protected and batch may go. They
# also know that web needs 350 MB of cache, which reliefd is not told.
WEB_NEEDS_MB = 370

NOHANG_SETTINGS = {
    "soft_threshold_min_mem": f"{WEB_NEEDS_MB} M",
    "hard_threshold_min_mem": f"{WEB_NEEDS_MB - 50} M",
    "soft_threshold_min_swap": "100 %",
    "hard_threshold_min_swap": "100 %",
    "psi_checking_enabled": "True",
    "psi_path": f"/sys/fs/cgroup{WEB_CGROUP}/io.pressure",
    "psi_metrics": "some_avg10",
    "psi_excess_duration": "1",
    "soft_threshold_max_psi": "25",
}
NOHANG_PREFERENCES = r"""
@BADNESS_ADJ_RE_CGROUP_V2 500 /// ^/batch\.slice/
@BADNESS_ADJ_RE_CGROUP_V2 -1000 /// /web\.service$
"""


def _oomd_ruleset(name: str, detector: dict[str, object], action: str, **arguments: str) -> dict[str, object]:
    kill = {"name": action, "args": {"cgroup": "batch.slice/*", **arguments}}
    return {"name": name, "detectors": [[name, detector]], "actions": [kill]}


def _oomd_pressure(resource: str, percent: int) -> dict[str, object]:
    arguments = {"cgroup": WEB_CGROUP[1:], "resource": resource, "threshold": str(percent), "duration": "1"}
    return {"name": "pressure_above", "args": arguments}


OOMD_RULES = {
    "rulesets": [
        # Above what web waits at its own memory cap in flood, which would get batch killed for nothing.
        _oomd_ruleset("memory", _oomd_pressure("memory", 20), "kill_by_memory_size_or_growth"),
        _oomd_ruleset("io", _oomd_pressure("io", 25), "kill_by_pressure", resource="io"),
        _oomd_ruleset(
            "size",
            {
                "name": "memory_above",
                "args": {"cgroup": "batch.slice", "threshold_anon": "45%", "duration": "0"},
            },
            "kill_by_memory_size_or_growth",
        ),
    ]
}

OMIT_DROP_IN = "[Service]\nManagedOOMPreference=omit\n"

PEERS = [
    Peer("earlyoom"),
    Peer(
        "earlyoom",
        is_tuned=True,
        command=f"/usr/bin/earlyoom -r 3600 -M {WEB_NEEDS_MB * 1024},{(WEB_NEEDS_MB - 50) * 1024} -s 100,100"
        " --avoid ^web",
    ),
    Peer("nohang"),
    Peer(
        "nohang",
        is_tuned=True,
        files={
            "/run/nohang.sed": "".join(
                f"s|^{key} *=.*|{key} = {value}|\n" for key, value in NOHANG_SETTINGS.items()
            ),
            "/run/nohang.preferences": NOHANG_PREFERENCES,
        },
        preparation="cd /run && sed -f nohang.sed /etc/nohang/nohang.conf nohang.preferences > nohang.conf",
        command="/usr/sbin/nohang --monitor --config /run/nohang.conf",
    ),
    Peer("systemd-oomd"),
    Peer(
        "systemd-oomd",
        is_tuned=True,
        files={
            "/run/systemd/oomd.conf.d/90-bench.conf": "[OOM]\nDefaultMemoryPressureDurationSec=1s\n",
            "/run/systemd/system/-.slice.d/90-bench.conf": "[Slice]\nManagedOOMMemoryPressure=kill\n"
            "ManagedOOMMemoryPressureLimit=2%\n",
            **{
                f"/run/systemd/system/{name}.service.d/90-bench.conf": OMIT_DROP_IN
                for name in ("web", "guest-agent", "onset")
            },
        },
    ),
    # Debian's default names the cgroup root of a hybrid host, and oomd exits without it.
    Peer("oomd", command="/usr/bin/oomd --interval 1 --config /etc/oomd/oomd.json"),
    Peer(
        "oomd",
        is_tuned=True,
        files={"/run/oomd.json": json.dumps(OOMD_RULES)},
        command="/usr/bin/oomd --interval 1 --config /run/oomd.json",
    ),
]


class Expert(Daemon):
    """Static settings with the true numbers, and a killer that knows web's size."""

    name = "expert"
    _killer = next(peer for peer in PEERS if peer.name == "earlyoom-tuned")

    def start(self, guest: Guest, incident: Incident) -> None:
        set_as_an_expert(guest, "web.service")
        self._killer.start(guest, incident)

    def finish(self, guest: Guest) -> list[float]:
        return self._killer.finish(guest)


DAEMONS = {daemon.name: daemon for daemon in (Daemon(), *PEERS, Oracle(), ReliefdDaemon())}
