"""The targets for reliefd's own costs."""

import statistics
from collections.abc import Iterator

from costs import REACTION_CGROUPS, RESIDENT_CGROUPS
from gateway_costs import SCRAPE_WORKLOADS
from large_hosts import TARGET_SIZE
from results import Results
from scaling import SIZES
from verdicts import Verdict, if_all_agree, plainly


def _judge_idle(idle: dict[str, dict[str, list[float]]]) -> Iterator[Verdict]:
    for state, factor, most in (("off", 1, "earlyoom's"), ("on", 2, "twice earlyoom's")):
        ours, theirs = idle[state]["reliefd"], idle[state]["earlyoom"]
        yield Verdict(
            f"Idle CPU with prevention {state}: at most {most}",
            f"{statistics.median(ours):.2f}% against {statistics.median(theirs):.2f}%",
            if_all_agree(a <= factor * b for a, b in zip(ours, theirs)),
        )
    off, on = (max(idle[state]["resident_kib"]) / 1024 for state in ("off", "on"))
    yield Verdict(
        f"Resident with {RESIDENT_CGROUPS} cgroups: at most 6 MiB",
        f"{off:.1f} MiB, and {on:.1f} MiB with prevention",
        plainly(max(off, on) <= 6),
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
            plainly(figures[name] < most),
        )


def _judge_tools(tools: dict[str, list[float]]) -> Iterator[Verdict]:
    def spread(name: str) -> str:
        times = tools[f"{name}_msec"]
        return f"median {statistics.median(times):.0f} ms, worst of {len(times)} {max(times):.0f} ms"

    yield Verdict(
        "The daemon's answer to `status`, thrashing: within 100 ms",
        spread("answer"),
        plainly(max(tools["answer_msec"]) <= 100),
    )
    yield Verdict(
        "The whole of `reliefctl status`: the same",
        f"{spread('status')}; `/bin/true` {spread('true')}",
        plainly(max(tools["status_msec"]) <= 100),
    )
    yield Verdict(
        "`reliefctl diagnose`, thrashing: within 3 s",
        spread("diagnose"),
        plainly(max(tools["diagnose_msec"]) <= 3000),
    )
    (percent,) = tools["top_cpu_percent"]
    yield Verdict(
        f"`reliefctl top` with {REACTION_CGROUPS} cgroups: under 2% of a CPU",
        f"{percent:.1f}%",
        plainly(percent < 2),
    )


def _judge_gateway(results: Results) -> Iterator[Verdict]:
    if scrapes := results.cost("scrapes"):
        times, (peak_kib,) = scrapes["scrape_msec"], scrapes["peak_kib"]
        yield Verdict(
            f"A scrape of {SCRAPE_WORKLOADS} workloads, on the host: under 50 ms",
            f"median {statistics.median(times):.0f} ms, worst of {len(times)} {max(times):.0f} ms",
            plainly(max(times) < 50),
        )
        yield Verdict(
            "The gateway, resident: under 20 MiB", f"{peak_kib / 1024:.1f} MiB", plainly(peak_kib < 20 * 1024)
        )
    if overload := results.cost("overload"):
        shed, plain = (sorted(overload[state]) for state in ("with", "without"))
        yield Verdict(
            "Overload behind HAProxy: more requests on time with `shed`",
            f"{shed[0]:.0f}% to {shed[-1]:.0f}%, against {plain[0]:.0f}% to {plain[-1]:.0f}%",
            plainly(shed[0] > plain[-1]),
        )


def judge_costs(results: Results) -> Iterator[Verdict]:
    """Leaves out what has not been measured."""
    if reactions := results.cost("reactions"):
        median, worst = statistics.median(reactions), max(reactions)
        yield Verdict(
            f"Wake-up to action with {REACTION_CGROUPS} cgroups, thrashing: the worst under 50 ms",
            f"median {median:.0f} ms, worst of {len(reactions)} {worst:.0f} ms",
            plainly(worst < 50),
        )
    if idle := results.cost("idle"):
        yield from _judge_idle(idle)
    if large_hosts := results.cost("large-hosts"):
        yield from _judge_large_host(large_hosts[str(TARGET_SIZE)])
    if tools := results.cost("tools"):
        yield from _judge_tools(tools)
    yield from _judge_gateway(results)
    for name, percents in (results.cost("probes") or {}).items():
        yield Verdict(
            f"The probes' cost to {name}: under 1%",
            f"{statistics.median(percents):.2f}%",
            if_all_agree(percent < 1 for percent in percents),
        )
    for name, (small, large) in (results.cost("scaling") or {}).items():
        yield Verdict(
            f"{SIZES[1]} {name} against {SIZES[0]}: at most 10 times the instructions",
            f"{large / small:.2f} times",
            plainly(large <= 10 * small),
        )
