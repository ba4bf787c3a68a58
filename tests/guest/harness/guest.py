"""A running guest. Every time here is in seconds on the guest's CLOCK_MONOTONIC."""

import shlex
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from .agent import USEC_PER_SEC, Agent, GuestLost, Message, Reply
from .machine import BootOptions, Machine
from .unit import Unit

T = TypeVar("T")

ROOT_DISK = "/dev/nvme0n1"  # fast, and reached through a hidden multipath device
SLOW_DISK = "/dev/vda"  # mounted on /slow; /slow/scratch is emptied between tests
SPARE_DISK = "/dev/vdb"  # as slow, and blank at boot

BOOT_TIMEOUT_SECONDS = 180
COMMAND_TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.1


class CommandFailed(Exception):
    pass


class Guest:
    def __init__(self, options: BootOptions = BootOptions()) -> None:
        self.options = options
        self.reusable = True  # a test clears this if it changes something that reset() does not undo
        is_hybrid = "unified_cgroup_hierarchy=0" in options.command_line
        self.cgroup_root = "/sys/fs/cgroup/unified" if is_hybrid else "/sys/fs/cgroup"
        self._machine = Machine(options)
        self._agent = Agent(self._machine.serial)
        self._units: list[Unit] = []
        self._reset_time = 0.0
        try:
            self.wait_until(lambda: self.news("hello"), BOOT_TIMEOUT_SECONDS, "the guest to boot")
            self._machine.open_monitor()
            self._machine.set_disks_slow(True)
            for disk in (ROOT_DISK, SLOW_DISK, SPARE_DISK):
                self.limit_read_ahead(disk)
            self.run("systemctl is-active dbus.service && guest-reset save")
            if options.network_arguments():
                self.run("modprobe virtio_net && ip address add 10.0.2.15/24 dev eth0 && ip link set eth0 up")
        except BaseException as error:
            error.add_note(f"Console:\n{self.console_log()}")
            self.stop()
            raise

    def run(
        self, command: str | Sequence[str], timeout: float = COMMAND_TIMEOUT_SECONDS, check: bool = True
    ) -> Reply:
        """Runs a line of sh, or an argument list, as root."""
        line = command if isinstance(command, str) else shlex.join(command)
        reply = self._agent.request("run", line, timeout)
        if check and reply.status != 0:
            raise CommandFailed(f"{line} exited with {reply.status}:\n{reply.stdout}{reply.stderr}")
        return reply

    def read(self, path: str) -> str:
        """Reads a file without starting a process, so it works while the guest thrashes."""
        return self._agent.request("read", path, COMMAND_TIMEOUT_SECONDS).stdout

    def write(self, path: str, text: str) -> None:
        """Creates or replaces a file in a folder that exists, without starting a process."""
        self._agent.request("write", f"{path}\0{text}", COMMAND_TIMEOUT_SECONDS)

    def now(self) -> float:
        return self._agent.request("ping", "", 0).time

    def start_unit(
        self,
        name: str,
        argv: Sequence[str],
        slice: str = "system.slice",
        properties: Mapping[str, str] | None = None,
    ) -> Unit:
        """Starts a transient unit; NAME includes ".service" or ".scope"."""
        settings = [f"--property={key}={value}" for key, value in (properties or {}).items()]
        unit = Unit(self, name, slice)
        self._units.append(unit)
        options = ["--quiet", f"--unit={name}", f"--slice={slice}", *settings]
        if name.endswith(".scope"):
            # Here systemd-run becomes the command, so it does not return.
            self.run(shlex.join(["systemd-run", "--scope", *options, "--", *argv]) + " &")
            self.wait_until(unit.is_running, COMMAND_TIMEOUT_SECONDS, f"{name} to start")
        else:
            self.run(["systemd-run", *options, "--", *argv])
        return unit

    def sleep_until(self, end_time: float) -> None:
        while (left := end_time - self.now()) > 0:
            time.sleep(left)

    def wait_until(self, predicate: Callable[[], T | None], timeout: float, what: str) -> T:
        """Returns the predicate's first true value."""
        deadline = time.monotonic() + timeout
        while not (value := predicate()):
            if not self._agent.connected:
                raise GuestLost(f"the guest stopped while we waited for {what}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {timeout:g} s for {what}")
            time.sleep(POLL_SECONDS)
        return value

    def news(self, kind: str) -> list[Message]:
        """What the agent has sent of one kind since the last reset."""
        return [news for news in self._agent.news if news.kind == kind and news.time >= self._reset_time]

    def meminfo_mb(self) -> dict[str, int]:
        lines = (line.split() for line in self.read("/proc/meminfo").splitlines())
        return {words[0].rstrip(":"): int(words[1]) // 1024 for words in lines if words[-1] == "kB"}

    def available_share(self) -> float:
        memory = self.meminfo_mb()
        return memory["MemAvailable"] / memory["MemTotal"]

    def stall_share(self, resource: str, unit: Unit | None = None, seconds: float = 2) -> float:
        """Measures the share of the next seconds in which some task of the unit, or of the host, stalls."""
        path = (
            f"{self.cgroup_root}{unit.cgroup}/{resource}.pressure" if unit else f"/proc/pressure/{resource}"
        )

        def sample() -> tuple[float, float]:
            reply = self._agent.request("read", path, COMMAND_TIMEOUT_SECONDS)
            return reply.time, int(reply.stdout.splitlines()[0].split("total=")[1]) / USEC_PER_SEC

        start_time, start_total = sample()
        time.sleep(seconds)
        end_time, end_total = sample()
        return (end_total - start_total) / (end_time - start_time)

    def slow_disk_number(self) -> str:
        """As MAJOR:MINOR."""
        return self.read(SLOW_DISK.replace("/dev", "/sys/block") + "/dev").strip()

    def oom_kills(self) -> list[Message]:
        return self.news("oom-kill")

    def console_log(self) -> str:
        return self._machine.console_log()

    @contextmanager
    def fast_disks(self) -> Iterator[None]:
        """Lifts the slow disks' limits, for a test's set-up."""
        self._machine.set_disks_slow(False)
        try:
            yield
        finally:
            self._machine.set_disks_slow(True)

    def change_slow_disk(self, speed: float = 1, burst_seconds: int = 0) -> None:
        """Until the next reset, or the end of the next fast_disks()."""
        self._machine.change_slow_disk(speed, burst_seconds)

    @contextmanager
    def slow_root_disk(self) -> Iterator[None]:
        self._machine.set_disks_slow(True, ("root",))
        try:
            yield
        finally:
            self._machine.set_disks_slow(False, ("root",))

    def limit_read_ahead(self, disk: str) -> None:
        """The newest kernels would read 8 MB ahead, which is a fifth of a second of a slow disk."""
        self.write(disk.replace("/dev", "/sys/block") + "/queue/read_ahead_kb", "128")

    def reset(self) -> None:
        """Returns the guest to its state after boot, or raises."""
        with self.fast_disks():
            self.run(["guest-reset", *(unit.cgroup for unit in self._units)])
        self._units.clear()
        self.forget_news()

    def forget_news(self) -> None:
        self._reset_time = self.now()

    def stop(self) -> None:
        self._machine.stop()


class SharedGuest:
    """Keeps at most one guest running."""

    def __init__(self) -> None:
        self._guest: Guest | None = None

    def acquire(self, options: BootOptions) -> Guest:
        if self._guest and self._guest.options == options and self._guest.reusable:
            try:
                self._guest.reset()
                return self._guest
            except (CommandFailed, GuestLost, OSError) as error:
                console = self._guest.console_log()
                warnings.warn(f"Rebooting the guest, which its last user left changed: {error}\n{console}")
        self.stop()
        self._guest = Guest(options)
        return self._guest

    def stop(self) -> None:
        if self._guest:
            self._guest.stop()
            self._guest = None
