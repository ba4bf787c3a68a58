"""The arithmetic behind "./dev bench apps"."""

import pytest

from app_cases import DEFAULT_PLAN, KERNELS, Case, Run, judge
from harness.file_systems import FILE_SYSTEMS
from harness.jobs import JOBS
from harness.transactions import (
    Transaction,
    due_between,
    p99_seconds,
    parse_log,
    slow_percent,
    with_unfinished,
)
from harness.trial import ROLES


def runs(*slow_percents, work=20, steps=("throttle",)):
    return [Run(percent, 1, work, list(steps)) for percent in slow_percents]


def test_a_transaction_counts_from_when_it_was_due():
    log = "0 1 300000 0 1010 500000 280000\n1 1 10000 0 1010 110000 0\n2 1 99"

    first, second = parse_log(log, boot_epoch=1000)

    assert (first.due_time, first.slow) == (pytest.approx(10.1), False)
    assert (second.due_time, second.slow) == (pytest.approx(10.2), True)


def test_transactions_that_never_finished_are_slow():
    finished = [Transaction(number / 20, 0.01) for number in range(100)]

    due = due_between(with_unfinished(finished, now=10.3), 0, 9.99)

    assert slow_percent(due) == 50
    assert p99_seconds(due) == pytest.approx(5.2)


@pytest.mark.parametrize(
    "ours, met",
    [
        (runs(15, 15, 90), [True, True]),
        (runs(10, 16, 16), [False, True]),
        (runs(9, 9, 9, work=13), [True, False]),
    ],
)
def test_a_flood_is_judged_against_the_oracle(ours, met):
    verdicts = judge(Case(), {"reliefd": ours, "oracle": runs(10, 10, 10), "none": runs(90)})

    assert [verdict.met for verdict in verdicts] == met


def test_another_job_is_judged_only_where_reliefd_took_a_step():
    case, alone = Case(job="cp"), runs(10, 10, 10, steps=())

    assert not judge(case, {"reliefd": runs(50, 50, 50, steps=()), "none": alone})
    (verdict,) = judge(case, {"reliefd": runs(10, 10, steps=()) + runs(14), "none": alone})
    assert not verdict.met


@pytest.mark.parametrize(
    "axis, table",
    [("kernel", KERNELS), ("file_system", FILE_SYSTEMS), ("role", ROLES), ("job", JOBS)],
)
def test_the_default_plan_covers(axis, table):
    assert {getattr(case, axis) for case in DEFAULT_PLAN} == set(table)
