"""The targets for the incidents. Bad seconds are judged by the median of the finals' seeds."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence

from batch import Work
from play import Run
from results import Results
from scenarios import NAMES, SEVEN, SUSTAINED, scenario_of
from schedule import FINAL_SEEDS, HEAT_SEED, OURS, best_expert, finals, heat
from verdicts import Standing, Verdict, if_all_agree, plainly, worst

REACTING, PREVENTING = OURS
DRIFTING = [name for name in NAMES if scenario_of(name, HEAT_SEED).drift]
SWEPT = [name for name in NAMES if scenario_of(name, HEAT_SEED).sweep]
# Those whose batch work is measured, and is meant to go on.
PRODUCTIVE = [
    name
    for name in NAMES
    if (job := scenario_of(name, HEAT_SEED).jobs[0]).work != Work.NOWHERE and job.needed_endings < job.count
]


def runs_of(
    results: Results, incident: str, daemon: str | None, seeds: Sequence[int] = FINAL_SEEDS
) -> list[Run]:
    return [run for seed in seeds if daemon and (run := results.run(incident, seed, daemon))]


def work_percents(results: Results, incident: str, daemon: str, seeds: Sequence[int]) -> list[float]:
    """Of the best harmless rate, where there is one."""
    pairs = ((results.run(incident, seed, daemon), results.limit(incident, seed)) for seed in seeds)
    return [
        100 * run.work_per_second / limit.work_per_second
        for run, limit in pairs
        if run and limit and limit.work_per_second
    ]


def _percents_of_expert(results: Results, incident: str) -> list[float]:
    pairs = zip(
        runs_of(results, incident, PREVENTING), runs_of(results, incident, best_expert(results, incident))
    )
    return [
        100 * ours.work_per_second / theirs.work_per_second if theirs.work_per_second else math.inf
        for ours, theirs in pairs
    ]


def _bad_seconds(results: Results, incident: str, daemon: str | None) -> float:
    seeds = [HEAT_SEED] if daemon == "none" else FINAL_SEEDS
    return statistics.median(run.bad_seconds for run in runs_of(results, incident, daemon, seeds))


def _is_complete(results: Results) -> bool:
    entries = heat(NAMES) + finals(results, NAMES)
    return all(results.run(entry.incident, entry.seed, entry.daemon) for entry in entries) and all(
        results.limit(incident, seed) for incident in SWEPT for seed in FINAL_SEEDS
    )


def _compares(results: Results, incident: str, ours: str, rival: str | None) -> bool:
    return results.share_a_cpu(incident, FINAL_SEEDS, (ours, rival))


def _with_doubts(target: str, measured: str, standings: list[Standing], other_cpu: list[str]) -> Verdict:
    """`other_cpu` has the incidents in which the two sides played on different CPUs."""
    if other_cpu:
        measured = "; ".join(filter(None, (measured, f"different CPUs in {', '.join(other_cpu)}")))
    return Verdict(
        target, measured, worst([*standings, *[Standing.NOT_SHOWN] * len(other_cpu)] or [Standing.NOT_SHOWN])
    )


def _judge_margin(
    results: Results, target: str, ours: str, rivals: dict[str, str | None], most: int
) -> Verdict:
    margins = {}
    for name, rival in rivals.items():
        bad_seconds = _bad_seconds(results, name, ours)
        if _compares(results, name, ours, rival):
            margins[name] = bad_seconds - _bad_seconds(results, name, rival)
        elif bad_seconds <= most:  # within the margin of any rival
            margins[name] = bad_seconds
    misses = [f"{margin:+g} in {name}" for name, margin in margins.items() if margin > most]
    measured = ", ".join(misses) or f"at most {max(margins.values(), default=0):+g}"
    return _with_doubts(
        target, measured, [plainly(not misses)], [name for name in rivals if name not in margins]
    )


def _judge_percents(
    target: str,
    names: Sequence[str],
    percents: Callable[[str], list[float]],
    compares: Callable[[str], bool],
    least: int,
) -> Verdict:
    found = {name: values for name in names if compares(name) and (values := percents(name))}
    return _with_doubts(
        target,
        ", ".join(f"{name} {statistics.median(values):.0f}%" for name, values in found.items()),
        [if_all_agree(value >= least for value in values) for values in found.values()],
        [name for name in names if not compares(name)],
    )


def _judge_prevention(results: Results) -> Iterator[Verdict]:
    experts = {name: best_expert(results, name) for name in NAMES}

    def compares(name: str) -> bool:
        return _compares(results, name, PREVENTING, experts[name])

    yield _judge_margin(
        results, "Preventing: at most one bad second above the expert", PREVENTING, experts, 1
    )
    total = sum(_bad_seconds(results, name, PREVENTING) for name in SEVEN if name != "calm")
    yield Verdict(
        "Preventing: at most 3 bad seconds in the first six together", f"{total:g}", plainly(total <= 3)
    )

    ours = sum(_bad_seconds(results, name, PREVENTING) for name in DRIFTING)
    theirs = sum(_bad_seconds(results, name, experts[name]) for name in DRIFTING)
    yield Verdict(
        "Under drift: at most a quarter of the expert's bad seconds, or 3",
        f"{ours:g} against {theirs:g}",
        plainly(ours <= max(theirs / 4, 3))
        if ours <= 3 or all(map(compares, DRIFTING))
        else Standing.NOT_SHOWN,
    )
    percents = _percents_of_expert(results, "set-halves")
    yield Verdict(
        "Where the working set halves: more batch work than under the expert",
        f"{statistics.median(percents):.0f}%",
        if_all_agree(percent > 100 for percent in percents) if compares("set-halves") else Standing.NOT_SHOWN,
    )
    yield _judge_percents(
        "Preventing: 90% of the batch work done under the expert",
        PRODUCTIVE,
        lambda name: _percents_of_expert(results, name),
        compares,
        90,
    )


def _judge_finals(results: Results) -> Iterator[Verdict]:
    yield from _judge_prevention(results)
    oracles: dict[str, str | None] = {name: "oracle" for name in NAMES if runs_of(results, name, "oracle")}
    yield _judge_margin(results, "Reacting: at most one bad second above the oracle", REACTING, oracles, 1)
    for daemon, title in zip(OURS, ("Reacting", "Preventing")):
        yield _judge_margin(
            results,
            f"{title}: at most two bad seconds above no daemon",
            daemon,
            dict.fromkeys(NAMES, "none"),
            2,
        )
        faulty = [
            name
            for name in NAMES
            for run in runs_of(results, name, daemon)
            if run.needless_kills or run.oom_kills or (run.acted and scenario_of(name, HEAT_SEED).is_harmless)
        ]
        yield Verdict(
            f"{title}: no needless kill, kernel OOM kill or step in calm, in any run",
            ", ".join(dict.fromkeys(faulty)) or "none",
            plainly(not faulty),
        )
        yield _judge_percents(
            f"{title}: 80% of batch work's best harmless rate",
            SWEPT,
            lambda name: work_percents(results, name, daemon, FINAL_SEEDS),
            lambda name: _compares(results, name, daemon, None),
            80,
        )
        percent, where = max(
            (statistics.median(run.cpu_percent for run in runs_of(results, name, daemon)), name)
            for name in NAMES
        )
        yield Verdict(
            f"{title}: under 5% of a CPU during an incident",
            f"{percent:.1f}% in {where}",
            plainly(percent < 5),
        )


def first_percentile(run: Run) -> int:
    """Of the requests that were served on time in a second. A quiet run serves 100% at most."""
    return sorted(run.on_time_percents)[math.ceil(len(run.on_time_percents) / 100) - 1]


def judge_incidents(results: Results) -> Iterator[Verdict]:
    """Leaves out what has not been measured in full."""
    if _is_complete(results):
        yield from _judge_finals(results)
    if all(len(runs_of(results, name, PREVENTING)) == len(FINAL_SEEDS) for name in SUSTAINED):
        percents = {
            name: statistics.median(map(first_percentile, runs_of(results, name, PREVENTING)))
            for name in SUSTAINED
        }
        yield Verdict(
            "Preventing: the first percentile of 300 seconds' throughput is at least 90%",
            ", ".join(f"{name} {percent:g}%" for name, percent in percents.items()),
            plainly(min(percents.values()) >= 90),
        )
