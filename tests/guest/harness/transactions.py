"""What an application's users saw, from a log in the format of "pgbench --log"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .agent import USEC_PER_SEC

RATE = 20  # transactions a second
SLOW_SECONDS = 0.25


@dataclass(frozen=True, order=True)
class Transaction:
    due_time: float
    seconds: float  # from when it was due

    @property
    def slow(self) -> bool:
        return self.seconds > SLOW_SECONDS


def parse_log(text: str, boot_epoch: float) -> list[Transaction]:
    """In the order in which they were due. A last line that is still being written is left out."""
    transactions = []
    for line in text.split("\n")[:-1]:
        _, _, taken_usec, _, epoch, usec, *_ = map(int, line.split())
        seconds = taken_usec / USEC_PER_SEC
        transactions.append(Transaction(epoch + usec / USEC_PER_SEC - boot_epoch - seconds, seconds))
    return sorted(transactions)


def with_unfinished(finished: Sequence[Transaction], now: float) -> list[Transaction]:
    """No log has those that still wait. They were due at the usual rate, and have taken until now."""
    last_time = finished[-1].due_time
    due_times = (last_time + number / RATE for number in range(1, int((now - last_time) * RATE) + 1))
    return [*finished, *(Transaction(due_time, now - due_time) for due_time in due_times)]


def due_between(transactions: Sequence[Transaction], start: float, end: float) -> list[Transaction]:
    return [transaction for transaction in transactions if start <= transaction.due_time < end]


def slow_percent(transactions: Sequence[Transaction]) -> float:
    return 100 * sum(transaction.slow for transaction in transactions) / max(len(transactions), 1)


def p99_seconds(transactions: Sequence[Transaction]) -> float:
    return sorted(transaction.seconds for transaction in transactions)[
        math.ceil(0.99 * len(transactions)) - 1
    ]
