"""The results so far, in a JSON file that is rewritten after each measurement."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from daemons import DAEMONS
from limits import BestLimit
from play import Run
from scenarios import scenario_of

FORMAT_VERSION = 3
TABLES = ("runs", "limits", "costs", "quiet")


def cpu_model(cpuinfo: str) -> str:
    """With its numbers, because cloud hosts give one name to generations of very different speed."""
    fields = re.findall(r"^(cpu family|model|model name|CPU implementer|CPU part)\s*: (.*)", cpuinfo, re.M)
    return ", ".join(f"{name} {value}" for name, value in dict.fromkeys(fields))


def fingerprint(incident: str, seed: int, daemon: str = "none") -> str:
    settings = repr(scenario_of(incident, seed)) + DAEMONS[daemon].settings()
    return hashlib.sha256(settings.encode()).hexdigest()[:12]


class Results:
    """An entry that was measured with another build or other settings counts as missing.

    So does one of another CPU, if `cpu` is given.
    """

    def __init__(self, path: Path, cpu: str | None = None) -> None:
        self.path = path
        self._cpu = cpu
        self._data: dict[str, Any] = {"version": FORMAT_VERSION, **{table: {} for table in TABLES}}
        if path.exists():
            self._data = json.loads(path.read_text())
        if self._data["version"] != FORMAT_VERSION:
            raise ValueError(f"it has format {self._data['version']}: move it away to start afresh")

    def get(self, table: str, key: str, stamp: str) -> Any:
        entry = self._data[table].get(key)
        is_valid = entry and entry["fingerprint"] == stamp and self._cpu in (None, entry["cpu"])
        return entry["figures"] if is_valid else None

    def put(self, table: str, key: str, stamp: str, figures: object) -> None:
        self._data[table][key] = {"fingerprint": stamp, "cpu": self._cpu, "figures": figures}
        self.save()

    def share_a_cpu(self, incident: str, seeds: Sequence[int], daemons: Sequence[str | None]) -> bool:
        """Whether these daemons' runs compare. None stands for the search for the best limit."""
        entries = (
            self._data["runs"].get(f"{incident} {seed} {daemon}")
            if daemon
            else self._data["limits"].get(f"{incident} {seed}")
            for seed in seeds
            for daemon in daemons
        )
        return len({entry["cpu"] for entry in entries if entry}) == 1

    def cpus(self) -> set[str]:
        return {entry["cpu"] for table in TABLES for entry in self._data[table].values()}

    def save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps(self._data, indent=1) + "\n")
        draft.replace(self.path)

    def run(self, incident: str, seed: int, daemon: str) -> Run | None:
        figures = self.get("runs", f"{incident} {seed} {daemon}", fingerprint(incident, seed, daemon))
        return Run(**figures) if figures else None

    def add_run(self, incident: str, seed: int, daemon: str, run: Run) -> None:
        self.put("runs", f"{incident} {seed} {daemon}", fingerprint(incident, seed, daemon), asdict(run))

    def limit(self, incident: str, seed: int) -> BestLimit | None:
        figures = self.get("limits", f"{incident} {seed}", fingerprint(incident, seed))
        return BestLimit(**figures) if figures else None

    def add_limit(self, incident: str, seed: int, limit: BestLimit) -> None:
        self.put("limits", f"{incident} {seed}", fingerprint(incident, seed), asdict(limit))

    def quiet_p99_seconds(self, application: str) -> float:
        return float(self.get("quiet", application, "") or 0)

    def add_quiet_p99_seconds(self, application: str, seconds: float) -> None:
        self.put("quiet", application, "", seconds)

    def cost(self, name: str) -> Any:
        return self.get("costs", name, fingerprint("calm", 0, "reliefd"))

    def add_cost(self, name: str, figures: object) -> None:
        self.put("costs", name, fingerprint("calm", 0, "reliefd"), figures)
