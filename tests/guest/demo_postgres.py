"""Plays PostgreSQL beside dd, without reliefd and then with it."""

from harness.cache import progress
from harness.guest import Guest
from harness.reliefd import Reliefd
from harness.screen import BOLD, health_line, paint, remark
from harness.transactions import RATE, SLOW_SECONDS, due_between, slow_percent
from harness.trial import Figures, Trial
from harness.web import GOOD_PERCENT, Second

SECONDS = 20


def play(guest: Guest, with_reliefd: bool) -> Figures:
    with progress(
        "Starting PostgreSQL, pgbench and reliefd" if with_reliefd else "Starting PostgreSQL and pgbench"
    ):
        guest.reset()
        trial = Trial(guest, "postgres", "dd")
        if with_reliefd:
            trial.start_reliefd("database")
        trial.start_job()
    print(remark("batch", f"starts: {trial.job.command}"))

    told = 0
    for number in range(1, SECONDS + 1):
        end_time = trial.start_time + number
        guest.sleep_until(end_time + SLOW_SECONDS)
        entries = [entry for entry in Reliefd(guest).events() if entry.time <= end_time]
        for entry in entries[told:]:
            print(remark("reliefd", entry.message))
        told = len(entries)
        slow = slow_percent(due_between(trial.transactions(), end_time - 1, end_time))
        print(health_line(Second(end_time, round(100 - slow)), number), flush=True)
    return trial.measure(SECONDS)


def demonstrate(guest: Guest) -> None:
    print(
        f"\n{paint('postgres', BOLD)}: dd floods the disk on which PostgreSQL commits {RATE} times a second."
    )
    print(f"Each bar is a second's share of transactions done within 250 ms; under {GOOD_PERCENT}% is bad.")
    results = {}
    for title, with_reliefd in (("Without reliefd", False), ("With reliefd", True)):
        print(f"\n{paint(title, BOLD)}", flush=True)
        results[title] = play(guest, with_reliefd)

    print(paint(f"\n{'':18}{'slower than 250 ms':21}{'99th percentile':18}written", BOLD))
    for title, figures in results.items():
        slow, p99 = f"{figures.slow_percent:.0f}%", f"{figures.p99_seconds:.2f} s"
        print(f"{title:18}{slow:21}{p99:18}{figures.work:.0f} MB")
