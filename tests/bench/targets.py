"""The benchmark's targets, each judged against figures from the same results."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from costs import CGROUP_COUNTS, REACTION_CGROUPS
from daemons import PEERS
from gateway_costs import SCRAPE_WORKLOADS
from harness.incidents import INCIDENTS
from large_hosts import TARGET_SIZE
from limits import SWEEPS
from play import Run
from results import Results
from scaling import SIZES
from schedule import FINAL_SEEDS, HEAT_SEED, best_peer


@dataclass(frozen=True)
class Verdict:
    target: str
    measured: str
    is_met: bool


def runs_of(results: Results, incident: str, daemon: str | None, seeds: Sequence[int]) -> list[Run]:
    return [run for seed in seeds if daemon and (run := results.run(incident, seed, daemon))]


def work_percents(results: Results, incident: str, daemon: str, seeds: Sequence[int]) -> list[float]:
    pairs = ((results.run(incident, seed, daemon), results.limit(incident, seed)) for seed in seeds)
    return [100 * run.work_per_second / limit.work_per_second for run, limit in pairs if run and limit]


def median_bad_seconds(results: Results, incident: str, daemon: str | None) -> float:
    return statistics.median(run.bad_seconds for run in runs_of(results, incident, daemon, FINAL_SEEDS))


def finals_are_complete(results: Results) -> bool:
    return all(
        len(runs_of(results, incident, daemon, FINAL_SEEDS)) == len(FINAL_SEEDS)
        for incident in INCIDENTS
        for daemon in (best_peer(results, incident), "oracle", "reliefd")
    ) and all(results.limit(incident, seed) for incident in SWEEPS for seed in FINAL_SEEDS)


def _peers_lead_seconds(results: Results, incident: str) -> float:
    """The most by which a peer with the right outcome beats reliefd, in the heat or in the finals."""
    leads = [
        ours.bad_seconds - theirs.bad_seconds + 0.0
        for ours in runs_of(results, incident, "reliefd", [HEAT_SEED])
        for peer in PEERS
        for theirs in runs_of(results, incident, peer.name, [HEAT_SEED])
        if theirs.is_right
    ]
    rival = best_peer(results, incident)
    if any(run.is_right for run in runs_of(results, incident, rival, FINAL_SEEDS)):
        leads.append(
            median_bad_seconds(results, incident, "reliefd") - median_bad_seconds(results, incident, rival)
        )
    return max([0, *leads])


def _judge_finals(results: Results) -> Iterator[Verdict]:
    ours, oracle = (
        sum(median_bad_seconds(results, name, daemon) for name in INCIDENTS)
        for daemon in ("reliefd", "oracle")
    )
    peers = sum(median_bad_seconds(results, name, best_peer(results, name)) for name in INCIDENTS)
    yield Verdict(
        "Bad seconds: at most a quarter of the best peers'", f"{ours:g} against {peers:g}", 4 * ours <= peers
    )
    yield Verdict(
        "Bad seconds: at most the oracle's plus one an incident",
        f"{ours:g} against {oracle:g}",
        ours <= oracle + len(INCIDENTS),
    )

    lead, where = max((_peers_lead_seconds(results, name), name) for name in INCIDENTS)
    yield Verdict(
        "No peer with the right outcome leads by over 2 s",
        f"{lead:g} s in {where}" if lead else "none leads",
        lead <= 2,
    )

    seeds = (HEAT_SEED, *FINAL_SEEDS)
    faults = sum(
        run.needless_kills + run.oom_kills
        for name in INCIDENTS
        for run in runs_of(results, name, "reliefd", seeds)
    )
    faults += sum(run.acted for run in runs_of(results, "calm", "reliefd", seeds))
    yield Verdict("No needless kill, kernel OOM kill or action in calm", str(faults), faults == 0)

    percents = {
        name: statistics.median(work_percents(results, name, "reliefd", FINAL_SEEDS)) for name in SWEEPS
    }
    yield Verdict(
        "Work conservation: at least 70%",
        ", ".join(f"{name} {percent:.0f}%" for name, percent in percents.items()),
        min(percents.values()) >= 70,
    )


def _judge_idle(idle: dict[str, dict[str, float]]) -> Iterator[Verdict]:
    ours, theirs, kib = (
        [idle[str(count)][key] for count in CGROUP_COUNTS] for key in ("reliefd", "earlyoom", "resident_kib")
    )
    yield Verdict(
        f"Idle CPU with {', '.join(map(str, CGROUP_COUNTS))} cgroups: at most earlyoom's, and flat",
        "; ".join(f"{a:.2f}% against {b:.2f}%" for a, b in zip(ours, theirs)),
        all(a <= b for a, b in zip(ours, theirs)) and ours[-1] <= 1.5 * ours[0],
    )
    growth_kib = (kib[2] - kib[1]) / (CGROUP_COUNTS[2] - CGROUP_COUNTS[1])
    yield Verdict(
        f"Resident: at most 6 MiB with {CGROUP_COUNTS[1]} cgroups, under 1 KiB for each more",
        f"{kib[1] / 1024:.1f} MiB, {growth_kib:.2f} KiB",
        kib[1] <= 6 * 1024 and growth_kib < 1,
    )


def _judge_large_host(figures: dict[str, float]) -> Iterator[Verdict]:
    for subject, name, most, unit in (
        ("a flood is throttled", "throttle_seconds", 2, " s"),
        ("idle CPU", "idle_cpu_percent", 2, "%"),
        ("CPU while 50 a second come and go", "churn_cpu_percent", 10, "%"),
        ("a stop", "stop_seconds", 5, " s"),
    ):
        yield Verdict(
            f"With {TARGET_SIZE} watched cgroups, {subject}: under {most}{unit}",
            f"{figures[name]:.1f}{unit}",
            figures[name] < most,
        )


def _judge_tools(tools: dict[str, list[float]]) -> Iterator[Verdict]:
    def spread(name: str) -> str:
        times = tools[f"{name}_msec"]
        return f"median {statistics.median(times):.0f} ms, worst of {len(times)} {max(times):.0f} ms"

    yield Verdict(
        "The daemon's answer to `status`, thrashing: within 100 ms",
        spread("answer"),
        max(tools["answer_msec"]) <= 100,
    )
    yield Verdict(
        "The whole of `reliefctl status`: the same",
        f"{spread('status')}; `/bin/true` {spread('true')}",
        max(tools["status_msec"]) <= 100,
    )
    yield Verdict(
        "`reliefctl diagnose`, thrashing: within 3 s", spread("diagnose"), max(tools["diagnose_msec"]) <= 3000
    )
    (percent,) = tools["top_cpu_percent"]
    yield Verdict(
        f"`reliefctl top` with {REACTION_CGROUPS} cgroups: under 2% of a CPU", f"{percent:.1f}%", percent < 2
    )


def _judge_gateway(results: Results) -> Iterator[Verdict]:
    if scrapes := results.cost("scrapes"):
        times, (peak_kib,) = scrapes["scrape_msec"], scrapes["peak_kib"]
        yield Verdict(
            f"A scrape of {SCRAPE_WORKLOADS} workloads, on the host: under 50 ms",
            f"median {statistics.median(times):.0f} ms, worst of {len(times)} {max(times):.0f} ms",
            max(times) < 50,
        )
        yield Verdict(
            "The gateway, resident: under 20 MiB", f"{peak_kib / 1024:.1f} MiB", peak_kib < 20 * 1024
        )
    if overload := results.cost("overload"):
        shed, plain = (sorted(overload[state]) for state in ("with", "without"))
        yield Verdict(
            "Overload behind HAProxy: more requests on time with `shed`",
            f"{shed[0]:.0f}% to {shed[-1]:.0f}%, against {plain[0]:.0f}% to {plain[-1]:.0f}%",
            shed[0] > plain[-1],
        )


def probe_cost_percent(rates: dict[str, list[float]]) -> tuple[float, float]:
    """The cost, and the noise: twice the standard error of that difference."""
    base = statistics.mean(rates["without"])
    error = sum(statistics.variance(values) / len(values) for values in rates.values()) ** 0.5
    return 100 * (1 - statistics.mean(rates["with"]) / base), 200 * error / base


def judge(results: Results) -> Iterator[Verdict]:
    """Leaves out what has not been measured in full."""
    if finals_are_complete(results):
        yield from _judge_finals(results)
    if reactions := results.cost("reactions"):
        median, worst = statistics.median(reactions), max(reactions)
        yield Verdict(
            f"Wake-up to action with {REACTION_CGROUPS} cgroups, thrashing: p99 under 50 ms",
            f"median {median:.0f} ms, worst of {len(reactions)} {worst:.0f} ms",
            worst < 50,
        )
    if idle := results.cost("idle"):
        yield from _judge_idle(idle)
    if large_hosts := results.cost("large-hosts"):
        yield from _judge_large_host(large_hosts[str(TARGET_SIZE)])
    if tools := results.cost("tools"):
        yield from _judge_tools(tools)
    yield from _judge_gateway(results)
    for name, rates in (results.cost("probes") or {}).items():
        cost, noise = probe_cost_percent(rates)
        yield Verdict(
            f"Probes' cost to {name}: at most 1%, or the noise",
            f"{cost:.0f}% ± {noise:.0f}%",
            cost <= max(1, noise),
        )
    for name, (small, large) in (results.cost("scaling") or {}).items():
        yield Verdict(
            f"{SIZES[1]} {name} against {SIZES[0]}: at most 10 times the instructions",
            f"{large / small:.2f} times",
            large <= 10 * small,
        )
