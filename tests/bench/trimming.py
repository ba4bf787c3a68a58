"""How much cold memory reliefd and oomd's senpai give back, and what the server's users notice."""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app_cases import Verdict
from harness.cold_memory import MB, PIECE_BYTES, PIECES, RATE, TWIN, Store
from harness.guest import Guest
from harness.machine import BootOptions
from harness.reliefctl import Reliefctl
from harness.reliefd import Reliefd
from harness.transactions import Transaction, due_between, p99_seconds

HOST = BootOptions(flavour="full", memory_mb=1536)
MINUTES = {"nginx": 5, "redis": 10}
QUIET_SECONDS = 180
DOUBLED_SECONDS = 30
STEADY_SECONDS = 5  # for which its speed stays about the same

CONFIG = "[daemon]\nrole = server\nmode = enforce\n[group protected]\ncgroups += store.service\ntrim = yes\n"

# Its own floor of 100 MB above what cannot be reclaimed would stop it early, and it ticks five times as often
# as Debian has it.
SENPAI = {"name": "senpai", "args": {"cgroup": "system.slice/store.service", "limit_min_bytes": str(10 * MB)}}
SENPAI_RULES = {
    "rulesets": [
        {"name": "trim", "detectors": [["always", {"name": "continue", "args": {}}]], "actions": [SENPAI]}
    ]
}


@dataclass(frozen=True)
class Trimmed:
    cold_percent: float  # given back
    p99_seconds: float
    twin_p99_seconds: float
    quiet_difference: float  # between the two, before reliefd has started
    tail_growth: float  # of its own 99th percentile since then, with the emulator's speed taken out
    working_set_percent: float | None  # of the pages touched
    bad_seconds: int  # once the hot set has doubled


def _watch(store: Store, server: str, is_verbose: bool = False) -> float:
    """Returns the part of the cold memory that has left RAM by the end."""
    cold_mb = PIECES * PIECE_BYTES / MB - store.hot_mb
    start_time, start_mb = store.guest.now(), store.resident_mb()
    for seconds in range(20, 60 * MINUTES[server] + 1, 20):
        store.guest.sleep_until(start_time + seconds)
        if is_verbose:
            print(f"    {seconds:3} s: {store.resident_mb():.0f} MB of {start_mb:.0f}", flush=True)
    return 100 * (start_mb - store.resident_mb()) / cold_mb


def _bad_seconds(store: Store, start_time: float, deadline_seconds: float) -> int:
    requests = store.requests(start_time, start_time + DOUBLED_SECONDS)
    seconds = (due_between(requests, start_time + n, start_time + n + 1) for n in range(DOUBLED_SECONDS))
    return sum(sum(request.seconds <= deadline_seconds for request in due) < 0.9 * RATE for due in seconds)


def _p99_in_medians(requests: Sequence[Transaction]) -> float:
    """Each request counts in medians of those around it, so a slowdown of all of them does not show."""
    scaled = []
    for first in range(0, len(requests), STEADY_SECONDS * RATE):
        near = requests[first:][: STEADY_SECONDS * RATE]
        median = statistics.median(request.seconds for request in near)
        scaled += [Transaction(request.due_time, request.seconds / median) for request in near]
    return p99_seconds(scaled)


def measure_reliefd(guest: Guest, server: str, is_verbose: bool) -> Trimmed:
    """The emulator's speed wanders by a quarter, so an untrimmed twin serves in the same minutes."""
    store, twin = Store(guest, server), Store(guest, server, TWIN)
    quiet_time = guest.now() + 5
    guest.sleep_until(quiet_time + QUIET_SECONDS)
    Reliefd(guest).start(CONFIG)
    start_time = guest.now() + 1
    cold_percent = _watch(store, server, is_verbose)
    end_time = guest.now()
    logs = [one.requests(quiet_time, end_time) for one in (store, twin)]
    quiet, twin_quiet = (due_between(log, quiet_time, quiet_time + QUIET_SECONDS - 1) for log in logs)
    trimmed, untrimmed = (due_between(log, start_time, end_time) for log in logs)
    (size,) = [
        size for size in Reliefctl(guest).json("sizes")["workloads"] if size["cgroup"] == store.unit.cgroup
    ]
    working_set_percent = 100 * size["working_set_bytes"] / MB / store.hot_mb if size["measured"] else None

    store.use(2 * PIECES // 3)
    doubled_time = guest.now()
    guest.sleep_until(doubled_time + DOUBLED_SECONDS + 2)
    return Trimmed(
        cold_percent,
        p99_seconds(trimmed),
        p99_seconds(untrimmed),
        p99_seconds(quiet) / p99_seconds(twin_quiet) - 1,
        _p99_in_medians(trimmed) / _p99_in_medians(quiet) - 1,
        working_set_percent,
        _bad_seconds(store, doubled_time, 10 * p99_seconds(quiet)),
    )


def measure_senpai(guest: Guest, server: str) -> float:
    store = Store(guest, server)
    guest.write("/run/oomd.json", json.dumps(SENPAI_RULES))
    oomd = guest.start_unit("senpai.service", "oomd --interval 1 --config /run/oomd.json".split())
    percent = _watch(store, server)
    if not oomd.is_running() or store.unit.read("memory.high") == "max":
        raise RuntimeError("senpai has not run:\n" + guest.run("journalctl -n 20 -u senpai.service").stdout)
    return percent


def judge(ours: Trimmed, senpai_percent: float | None) -> Iterator[Verdict]:
    yield Verdict(
        f"{ours.cold_percent:.0f}% of the cold memory given back (at least 80%)", ours.cold_percent >= 80
    )
    if senpai_percent is not None:
        yield Verdict(f"senpai gave back {senpai_percent:.0f}%", ours.cold_percent > senpai_percent)
    yield Verdict(
        f"p99 {1000 * ours.p99_seconds:.2f} ms, against its twin's {1000 * ours.twin_p99_seconds:.2f}"
        f" (within 10%); they differed by {ours.quiet_difference:+.0%} beforehand",
        ours.p99_seconds <= 1.1 * ours.twin_p99_seconds,
    )
    # This would show what slows the twin too, as reclaim's use of the CPUs might.
    yield Verdict(
        f"p99 {ours.tail_growth:+.0%} against its own beforehand, in medians of the moment (within 10%)",
        ours.tail_growth <= 0.1,
    )
    percent = ours.working_set_percent
    yield Verdict(
        f"the working set shown is {percent:.0f}% of the pages touched"
        if percent
        else "no working set is shown",
        percent is not None and abs(percent - 100) <= 20,
    )
    yield Verdict(
        f"{ours.bad_seconds} bad seconds once the hot set doubles (at most 2)", ours.bad_seconds <= 2
    )
