"""Sees the allocations and the major faults of reliefd's threads, with uprobes on libc."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .guest import Guest

TRACING = "/sys/kernel/tracing"
UNIT_CGROUP = "/sys/fs/cgroup/system.slice/reliefd.service"

# At a function's entry, the top of the stack is where it will return to.
PROBE_ALLOCATOR = f"""\
import ctypes
libc = ctypes.CDLL("libc.so.6")
mapping = next(line for line in open("/proc/self/maps") if "libc.so" in line)
start, *_, path = mapping.replace("-", " ", 1).split()
with open("{TRACING}/uprobe_events", "w") as events:
    for name in ("malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc"):
        offset = ctypes.cast(libc[name], ctypes.c_void_p).value - int(start, 16)
        print(f"p:allocator/{{name}} {{path}}:{{offset:#x}} caller=$stack0", file=events, flush=True)
"""


def daemon_threads(guest: Guest) -> dict[int, str]:
    """The name of each thread, in all of the service's processes."""
    tids = guest.run(f"find {UNIT_CGROUP} -name cgroup.threads -exec cat {{}} +").stdout.split()
    return {int(tid): guest.read(f"/proc/{tid}/comm").strip() for tid in tids}


class AllocationTrace:
    def __init__(self, guest: Guest, threads: dict[int, str]) -> None:
        self._guest = guest
        self._threads = threads

    def callers(self) -> set[str]:
        """Each as "THREAD: malloc from FILE+OFFSET", for addr2line."""
        lines = self._guest.read(f"{TRACING}/trace")
        calls = set(re.findall(r"-(\d+) +\[\d+\].* (\w+): \(\w+\) caller=(\w+)", lines))
        return {
            f"{self._threads[int(tid)]}: {function} from {self._place(tid, int(address, 16))}"
            for tid, function, address in calls
        }

    def _place(self, tid: str, address: int) -> str:
        bases: dict[str, int] = {}
        for line in self._guest.read(f"/proc/{tid}/maps").splitlines():
            span, *_, path = line.split()
            start, end = (int(edge, 16) for edge in span.split("-"))
            bases.setdefault(path, start)
            if start <= address < end:
                return f"{path}+{address - bases[path]:#x}"
        return f"{address:#x}"

    def major_faults(self) -> dict[str, int]:
        return {
            f"{name} {tid}": int(
                self._guest.read(f"/proc/{tid}/task/{tid}/stat").rpartition(")")[2].split()[9]
            )
            for tid, name in self._threads.items()
        }


@contextmanager
def tracing_allocations(guest: Guest, threads: dict[int, str]) -> Iterator[AllocationTrace]:
    guest.run(["python3", "-c", PROBE_ALLOCATOR])
    try:
        guest.write(f"{TRACING}/set_event_pid", " ".join(map(str, threads)))
        guest.run(f"echo > {TRACING}/trace; echo 1 > {TRACING}/events/allocator/enable")
        yield AllocationTrace(guest, threads)
    finally:
        guest.run(
            f"cd {TRACING}; echo 0 > events/allocator/enable; echo > set_event_pid; echo > uprobe_events"
        )
