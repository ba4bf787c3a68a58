"""A service or scope that a test started, seen through its cgroup and its reports."""

from __future__ import annotations

import errno
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .guest import Guest

STOCK_KNOBS = {
    "memory.high": "max",
    "io.max": "",
    "cpu.max": "max 100000",
    "cpu.weight": "100",
    "cgroup.freeze": "0",
}


@dataclass(frozen=True)
class Report:
    time: float
    values: dict[str, int]


class Unit:
    def __init__(self, guest: Guest, name: str, slice: str) -> None:
        self.guest = guest
        self.name = name
        # systemd keeps a-b.slice inside a.slice.
        words = slice.removesuffix(".slice").split("-")
        slices = ["-".join(words[: depth + 1]) + ".slice" for depth in range(len(words))]
        self.cgroup = "/".join(["", *slices, name])
        self.start_time = guest.now()

    def read(self, file: str) -> str:
        """Reads one of the cgroup's files."""
        try:
            return self.guest.read(f"{self.guest.cgroup_root}{self.cgroup}/{file}").strip()
        except OSError as error:
            # ENODEV: it was removed between being opened and being read.
            raise FileNotFoundError(errno.ENOENT, file) if error.errno == errno.ENODEV else error

    def write(self, file: str, value: str) -> None:
        self.guest.write(f"{self.guest.cgroup_root}{self.cgroup}/{file}", value)

    def spawn(self, argv: Sequence[str]) -> int:
        """Adds a process to the cgroup, and returns its PID."""
        procs = shlex.quote(f"{self.guest.cgroup_root}{self.cgroup}/cgroup.procs")
        return int(self.guest.run(f"(echo 0 > {procs} && exec {shlex.join(argv)} >&2) & echo $!").stdout)

    def pids(self) -> set[int]:
        return {int(pid) for pid in self.read("cgroup.procs").split()}

    def is_running(self) -> bool:
        return self._has_event("populated 1")

    def is_frozen(self) -> bool:
        """Also true if it is a cgroup above that was frozen."""
        return self._has_event("frozen 1")

    def _has_event(self, line: str) -> bool:
        try:
            return line in self.read("cgroup.events")
        except FileNotFoundError:
            return False

    def holds(self) -> dict[str, str]:
        """The knobs that differ from a stock unit's. One whose controller is off holds nothing."""
        held = {}
        for knob, stock in STOCK_KNOBS.items():
            with suppress(FileNotFoundError):
                if (value := self.read(knob)) != stock:
                    held[knob] = value
        return held

    def reports(self) -> list[Report]:
        reports = []
        for message in self.guest.news("report"):
            cgroup, *pairs = message.text.split()
            if cgroup == self.cgroup and message.time >= self.start_time:
                values = {name: int(number) for name, number in (pair.split("=") for pair in pairs)}
                reports.append(Report(message.time, values))
        return reports

    def progress(self) -> int:
        """A batch program's latest count of work done."""
        reports = self.reports()
        return reports[-1].values["progress"] if reports else 0

    def wait_progress(self, timeout: float = 30) -> None:
        """Waits until two reports from now on show work done between them."""
        seen = len(self.reports())
        self.guest.wait_until(
            lambda: len({report.values["progress"] for report in self.reports()[seen:]}) > 1,
            timeout,
            f"{self.name} to make progress",
        )

    def wait_ended(self, timeout: float = 60) -> None:
        self.guest.wait_until(lambda: not self.is_running(), timeout, f"{self.name} to end")

    def stop(self) -> None:
        self.guest.run(["systemctl", "stop", self.name])
