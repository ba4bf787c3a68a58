"""The benchmark's bookkeeping, on made-up runs."""

import dataclasses

import pytest

from bench import TUNING_SEED, parse_arguments
from cost_targets import judge_costs
from daemons import DAEMONS
from incident_targets import SWEPT, judge_incidents
from limits import BestLimit
from play import Run
from results import Results, cpu_model
from scenarios import NAMES, SUSTAINED, scenario_of
from schedule import FINAL_SEEDS, HEAT_SEED, best_expert, best_rival, finalists, finals, heat
from verdicts import Standing

BAD_SECONDS = {"reliefd": 1, "reliefd-prevent": 0, "oracle": 0, "expert-oomd": 2}


def run(bad_seconds, **changes):
    return dataclasses.replace(Run([100] * 300, bad_seconds, False, None, 0, 0, 85, 3, True, []), **changes)


class Unsaved(Results):
    def save(self):
        pass


@pytest.fixture(autouse=True)
def build(monkeypatch):
    for name in ("reliefd", "reliefd-prevent"):
        monkeypatch.setattr(DAEMONS[name], "settings", lambda: "a build")


@pytest.fixture
def results(tmp_path):
    """The rest have 30 bad seconds in each incident."""
    results = Unsaved(tmp_path / "results.json")
    for entries in (lambda: heat(NAMES), lambda: finals(results, NAMES + SUSTAINED)):
        for entry in entries():
            work = 80 if entry.daemon.startswith("expert") else 85
            played = run(BAD_SECONDS.get(entry.daemon, 30), work_per_second=work)
            results.add_run(entry.incident, entry.seed, entry.daemon, played)
    for incident in SWEPT:
        for seed in FINAL_SEEDS:
            results.add_limit(incident, seed, BestLimit("", 100))
    return results


def unmet(verdicts):
    return [(verdict.target, verdict.standing) for verdict in verdicts if verdict.standing != Standing.MET]


def test_good_results_meet_the_targets_and_are_kept(results):
    Results.save(results)
    reread = Results(results.path)

    assert best_rival(reread, "scan") == "expert-oomd"
    assert [verdict.standing for verdict in judge_incidents(reread)] == [Standing.MET] * 15


@pytest.mark.parametrize(
    "incident, daemon, worse, targets",
    [
        ("crowd", "reliefd", run(2), ["above the oracle"]),
        ("crowd", "reliefd-prevent", run(4), ["above the expert"]),
        ("flood", "reliefd-prevent", run(4), ["above the expert", "first six"]),
        ("set-grows", "reliefd-prevent", run(4), ["above the expert", "Under drift"]),
        ("calm", "reliefd", run(33), ["above no daemon"]),
        ("calm", "reliefd", run(0, acted=True), ["step in calm"]),
        ("set-halves", "reliefd-prevent", run(0, needless_kills=1), ["needless kill"]),
        ("set-halves", "reliefd-prevent", run(0, work_per_second=80), ["working set halves"]),
        ("leak", "reliefd", run(0, oom_kills=1), ["OOM kill"]),
        ("spin", "reliefd", run(0, work_per_second=79), ["best harmless"]),
        ("spin", "expert-oomd", run(2, work_per_second=95), ["done under the expert"]),
        ("large-host", "expert-oomd", run(2, work_per_second=95), ["done under the expert"]),
        ("leak", "reliefd", run(0, cpu_percent=5), ["5% of a CPU"]),
        ("spin-300", "reliefd-prevent", run(3, on_time_percents=[89] * 3 + [100] * 297), ["percentile"]),
    ],
)
def test_each_target_can_be_missed(results, incident, daemon, worse, targets):
    for seed in FINAL_SEEDS:
        results.add_run(incident, seed, daemon, worse)

    missed = unmet(judge_incidents(results))

    assert len(missed) == len(targets)
    assert all(
        words in target and standing == Standing.MISSED for words, (target, standing) in zip(targets, missed)
    )


def test_what_the_noise_hides_is_not_shown(results):
    results.add_run("spin", FINAL_SEEDS[0], "reliefd", run(1, work_per_second=79))
    results.add_cost("probes", {"reclaim": [0.2, 0.9, 1.1]})

    verdicts = [*judge_incidents(results), *judge_costs(results)]

    assert [standing for _, standing in unmet(verdicts)] == [Standing.NOT_SHOWN] * 2


def test_peer_that_beats_the_expert_plays_the_finals_too(results):
    results.add_run("leak", HEAT_SEED, "nohang-tuned", run(1))

    assert best_expert(results, "leak") == "expert-oomd"
    assert finalists(results, "leak")[:2] == ["expert-oomd", "nohang-tuned"]


def test_result_of_other_settings_counts_as_missing(results, monkeypatch):
    monkeypatch.setattr(DAEMONS["reliefd-prevent"], "settings", lambda: "another build")

    assert results.run("leak", FINAL_SEEDS[0], "reliefd-prevent") is None
    assert results.run("leak", FINAL_SEEDS[0], "oracle")
    assert not list(judge_incidents(results))


def test_result_of_another_cpu_is_played_again_but_still_reported(tmp_path):
    path = tmp_path / "results.json"
    older, newer = (
        cpu_model(f"cpu family\t: {family}\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n") for family in (25, 26)
    )
    Results(path, older).add_run("leak", HEAT_SEED, "oracle", run(1))
    Results(path, newer).add_run("leak", HEAT_SEED, "reliefd", run(2))

    assert Results(path, older).run("leak", HEAT_SEED, "oracle") == run(1)
    assert Results(path, newer).run("leak", HEAT_SEED, "oracle") is None
    assert Results(path).run("leak", HEAT_SEED, "oracle") == run(1)
    assert Results(path).cpus() == {older, newer}


@pytest.mark.parametrize(
    "incident, daemon, ours, targets",
    [
        ("crowd", "oracle", run(1), []),
        ("crowd", "oracle", run(2), ["above the oracle"]),
        ("crowd", "none", run(3), ["above the oracle", "above no daemon"]),
        ("crowd", "expert-oomd", run(1), ["done under the expert"]),
        ("set-halves", "expert-oomd", run(1), ["working set halves", "done under the expert"]),
    ],
)
def test_what_rests_on_another_cpus_runs_is_not_shown(results, incident, daemon, ours, targets):
    for seed in FINAL_SEEDS:
        results.add_run(incident, seed, "reliefd", ours)
    Results.save(results)
    elsewhere = Unsaved(results.path, "another CPU")
    for seed in FINAL_SEEDS:
        elsewhere.add_run(incident, seed, daemon, results.run(incident, HEAT_SEED, daemon))
    Results.save(elsewhere)

    standings = dict(unmet(judge_incidents(Results(results.path))))

    assert len(standings) == len(targets)
    assert all(words in target for words, target in zip(targets, standings))
    assert not targets or standings.popitem()[1] == Standing.NOT_SHOWN


def test_cpu_is_the_same_whatever_its_clock_and_its_number_of_cores():
    core = "model name\t: AMD EPYC\ncpu MHz\t\t: {}\n\n"

    assert cpu_model(core.format(2596)) == cpu_model(core.format(3100) * 2) == "model name AMD EPYC"


def test_finals_differ_and_cover_swap():
    scenarios = [scenario_of("leak", seed) for seed in FINAL_SEEDS]

    assert len({scenario.jobs[0].script for scenario in scenarios}) > 1
    assert {bool(scenario.swap_mb) for scenario in scenarios} == {True, False}


def test_heat_counts_as_one_of_a_rivals_three_runs(results):
    unplayed = set(finals(results, ["flood"])) - set(heat(["flood"]))

    assert sum(entry.daemon == "expert-oomd" for entry in unplayed) == 2
    assert sum(entry.daemon == "reliefd" for entry in unplayed) == 3


@pytest.mark.parametrize("words, seed", [("", TUNING_SEED), ("--seed 0", 0), ("--seed 4", 4)])
def test_quick_run_plays_the_seed_that_is_asked_for(words, seed):
    assert parse_arguments(["--quick", *words.split()]).seed == seed


def test_seed_of_the_finals_is_not_for_tuning(capsys):
    with pytest.raises(SystemExit):
        parse_arguments(["--quick", "--seed", str(HEAT_SEED)])

    assert "tune on another" in capsys.readouterr().err
