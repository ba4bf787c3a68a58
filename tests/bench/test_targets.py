"""The benchmark's bookkeeping, on made-up runs."""

import dataclasses

import pytest

from daemons import DAEMONS
from harness.incidents import INCIDENTS
from limits import SWEEPS, BestLimit
from play import Run
from results import Results
from schedule import FINAL_SEEDS, HEAT_SEED, best_peer, finals
from targets import judge, probe_cost_percent
from variants import variant_of


def run(bad_seconds, **changes):
    plain = Run([], bad_seconds, 0, False, None, 0, 0, 0, 80, True, [])
    return dataclasses.replace(plain, **changes)


@pytest.fixture
def results(tmp_path):
    """reliefd has 1 bad second in each incident, the oracle none, tuned oomd 5 and the rest 30."""
    results = Results(tmp_path / "results.json")
    bad_seconds = {"reliefd": 1, "oracle": 0, "oomd-tuned": 5}
    for incident in INCIDENTS:
        for daemon in DAEMONS:
            results.add_run(incident, HEAT_SEED, daemon, run(bad_seconds.get(daemon, 30)))
    for entry in finals(results, list(INCIDENTS)):
        results.add_run(entry.incident, entry.seed, entry.daemon, run(bad_seconds[entry.daemon]))
        if entry.incident in SWEEPS:
            results.add_limit(entry.incident, entry.seed, BestLimit("", 100))
    return results


def missed(results):
    return [verdict.measured for verdict in judge(results) if not verdict.is_met]


def test_good_results_meet_the_targets_and_are_kept(results):
    reread = Results(results.path)

    assert best_peer(reread, "scan") == "oomd-tuned"
    assert [verdict.is_met for verdict in judge(reread)] == [True] * 5


@pytest.mark.parametrize(
    "worse, measured",
    [
        (run(2), ["8 against 0"]),
        (run(8), ["14 against 35", "14 against 0", "3 s in flood"]),
        (run(1, needless_kills=1), ["3"]),
        (run(1, work_per_second=69), ["scan 80%, flood 69%, spin 80%"]),
    ],
)
def test_each_target_can_be_missed(results, worse, measured):
    for seed in FINAL_SEEDS:
        results.add_run("flood", seed, "reliefd", worse)

    assert missed(results) == measured


def test_result_of_other_settings_counts_as_missing(results, monkeypatch):
    monkeypatch.setattr(DAEMONS["reliefd"], "settings", lambda: "another build")

    assert results.run("leak", HEAT_SEED, "reliefd") is None
    assert results.run("leak", HEAT_SEED, "oracle")
    assert not list(judge(results))


def test_finals_differ_and_cover_swap():
    variants = [variant_of("leak", seed) for seed in FINAL_SEEDS]

    assert variants == [variant_of("leak", seed) for seed in FINAL_SEEDS]
    assert len({variant.incident.batch_command for variant in variants}) > 1
    assert {bool(variant.swap_mb) for variant in variants} == {True, False}


def test_probe_cost_comes_with_its_noise():
    assert probe_cost_percent({"with": [89, 91], "without": [100, 100]}) == pytest.approx((10, 2))
