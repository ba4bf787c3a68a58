"""The other daemons' settings: as Debian ships them, and tuned with what an expert knows."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Knowledge:
    """reliefd is told only the first of these."""

    cgroup: str  # of the protected service
    least_available_mb: int  # with less, the service loses its working set
    most_batch_mb: int


@dataclass(frozen=True)
class Setup:
    package: str
    command: str = ""  # in place of the unit's own
    files: dict[str, str] = field(default_factory=dict)
    preparation: str = "true"


def _earlyoom(known: Knowledge) -> Setup:
    sizes_kib = f"{known.least_available_mb * 1024},{(known.least_available_mb - 50) * 1024}"
    return Setup("earlyoom", f"/usr/bin/earlyoom -r 3600 -M {sizes_kib} -s 100,100 --avoid ^web")


def _nohang(known: Knowledge) -> Setup:
    settings = {
        "soft_threshold_min_mem": f"{known.least_available_mb} M",
        "hard_threshold_min_mem": f"{known.least_available_mb - 50} M",
        "soft_threshold_min_swap": "100 %",
        "hard_threshold_min_swap": "100 %",
        "psi_checking_enabled": "True",
        "psi_path": f"/sys/fs/cgroup{known.cgroup}/io.pressure",
        "psi_metrics": "some_avg10",
        "psi_excess_duration": "1",
        "soft_threshold_max_psi": "25",
    }
    preferences = {r"^/batch\.slice/": 500, r"/web\.service$": -1000}
    return Setup(
        "nohang",
        "/usr/sbin/nohang --monitor --config /run/nohang.conf",
        {
            "/run/nohang.sed": "".join(
                f"s|^{key} *=.*|{key} = {value}|\n" for key, value in settings.items()
            ),
            "/run/nohang.preferences": "".join(
                f"\n@BADNESS_ADJ_RE_CGROUP_V2 {badness} /// {pattern}\n"
                for pattern, badness in preferences.items()
            ),
        },
        "cd /run && sed -f nohang.sed /etc/nohang/nohang.conf nohang.preferences > nohang.conf",
    )


def _systemd_oomd(known: Knowledge) -> Setup:
    spared = (known.cgroup.rpartition("/")[2], "guest-agent.service", "onset.service")
    return Setup(
        "systemd-oomd",
        files={
            "/run/systemd/oomd.conf.d/90-bench.conf": "[OOM]\nDefaultMemoryPressureDurationSec=1s\n",
            "/run/systemd/system/-.slice.d/90-bench.conf": "[Slice]\nManagedOOMMemoryPressure=kill\n"
            "ManagedOOMMemoryPressureLimit=2%\n",
            **{
                f"/run/systemd/system/{unit}.d/90-bench.conf": "[Service]\nManagedOOMPreference=omit\n"
                for unit in spared
            },
        },
    )


def _oomd(known: Knowledge) -> Setup:
    def ruleset(name: str, detector: str, arguments: dict[str, str], kill: str, **more: str) -> object:
        return {
            "name": name,
            "detectors": [[name, {"name": detector, "args": arguments}]],
            "actions": [{"name": kill, "args": {"cgroup": "batch.slice/*", **more}}],
        }

    def pressure(resource: str, percent: int) -> dict[str, str]:
        return {"cgroup": known.cgroup[1:], "resource": resource, "threshold": str(percent), "duration": "1"}

    size = {"cgroup": "batch.slice", "threshold_anon": f"{known.most_batch_mb}M", "duration": "0"}
    rulesets = [
        # Above what web waits at its own memory cap in flood, which would get batch killed for nothing.
        ruleset("memory", "pressure_above", pressure("memory", 20), "kill_by_memory_size_or_growth"),
        ruleset("io", "pressure_above", pressure("io", 25), "kill_by_pressure", resource="io"),
        ruleset("size", "memory_above", size, "kill_by_memory_size_or_growth"),
    ]
    return Setup(
        "oomd",
        "/usr/bin/oomd --interval 1 --config /run/oomd.json",
        {"/run/oomd.json": json.dumps({"rulesets": rulesets})},
    )


SETUPS: dict[str, Callable[[Knowledge], Setup]] = {
    "earlyoom": lambda _: Setup("earlyoom"),
    "earlyoom-tuned": _earlyoom,
    "nohang": lambda _: Setup("nohang"),
    "nohang-tuned": _nohang,
    "systemd-oomd": lambda _: Setup("systemd-oomd"),
    "systemd-oomd-tuned": _systemd_oomd,
    # Debian's default names the cgroup root of a hybrid host, and oomd exits without it.
    "oomd": lambda _: Setup("oomd", "/usr/bin/oomd --interval 1 --config /etc/oomd/oomd.json"),
    "oomd-tuned": _oomd,
}
