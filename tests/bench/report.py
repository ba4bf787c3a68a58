"""The results as Markdown tables, and as a plot of the services' health."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from cost_targets import judge_costs
from daemons import DAEMONS
from incident_targets import judge_incidents, runs_of, work_percents
from play import Run
from results import Results
from scenarios import NAMES, SUSTAINED
from schedule import HEAT_SEED, OURS, best_rival

LINE_STYLES = {
    "reliefd": {"color": "#0057b8", "linewidth": 2.6, "zorder": 4},
    "reliefd-prevent": {"color": "#009e73", "linewidth": 2, "zorder": 6},
    "oracle": {"color": "black", "linewidth": 1.2, "linestyle": ":", "zorder": 5},
    "none": {"color": "#999999", "linewidth": 2.6},
}
RIVAL_STYLE = {"color": "#d55e00", "linewidth": 1.2}


def _table(rows: Sequence[Sequence[str]], headers: Sequence[str]) -> str:
    return str(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


def _spread(values: Sequence[float | None], digits: int = 0) -> str:
    """The median and the range, and how many runs never got there."""
    known = [value for value in values if value is not None]
    if not known:
        return "never" if values else ""
    middle, low, high = (
        f"{value:.{digits}f}" for value in (statistics.median(known), min(known), max(known))
    )
    text = middle if low == high else f"{middle} ({low}–{high})"
    return text if len(known) == len(values) else f"{text}, never in {len(values) - len(known)}"


def _heat_cell(run: Run | None) -> str:
    return f"{run.bad_seconds}{' K' * bool(run.oom_kills)}{' N' * bool(run.needless_kills)}" if run else ""


def heat_table(results: Results) -> str:
    daemons = [daemon for daemon in DAEMONS if daemon not in ("oracle", *OURS)]
    rows = [
        [name, *(_heat_cell(results.run(name, HEAT_SEED, daemon)) for daemon in daemons)] for name in NAMES
    ]
    return _table(rows, ["Bad seconds", *daemons])


def summary_table(results: Results) -> str:
    def cell(incident: str, daemon: str | None) -> str:
        runs = runs_of(results, incident, daemon)
        return _spread([run.bad_seconds for run in runs]) + " N" * any(run.needless_kills for run in runs)

    rows = [
        [
            name,
            _heat_cell(results.run(name, HEAT_SEED, "none")),
            f"{cell(name, rival)}, {rival}" if (rival := best_rival(results, name)) else "",
            *(cell(name, daemon) for daemon in ("oracle", *OURS)),
        ]
        for name in NAMES
    ]
    return _table(
        rows, ["Bad seconds", "No daemon", "The best rival", "The oracle", "Reacting", "Preventing"]
    )


def detail_table(results: Results, seeds: Sequence[int]) -> str:
    rows = [
        [
            incident,
            daemon,
            _spread([run.bad_seconds for run in runs]),
            _spread([run.action_seconds for run in runs], 2),
            str(sum(run.needless_kills for run in runs)),
            str(sum(run.oom_kills for run in runs)),
            _spread([run.work_per_second for run in runs]),
            _spread(work_percents(results, incident, daemon, seeds)),
            _spread([run.cpu_percent for run in runs if run.cpu_percent], 1),
        ]
        for incident in NAMES + SUSTAINED
        for daemon in DAEMONS
        if (runs := runs_of(results, incident, daemon, seeds))
    ]
    headers = ["Incident", "Daemon", "Bad seconds", "To action, s"]
    return _table(rows, [*headers, "N", "K", "Work a second", "Of harmless, %", "Own CPU, %"])


def target_table(results: Results) -> str:
    rows = [
        [verdict.target, verdict.measured, verdict.standing.value]
        for verdict in (*judge_incidents(results), *judge_costs(results))
    ]
    return _table(rows, ["Target", "Measured", ""])


def plot_health(results: Results, seed: int, path: Path) -> None:
    figure = Figure(figsize=(11, 8), layout="constrained")
    *panels, key = figure.subplots(4, 5, sharey=True).flat
    lines = {}
    for panel, incident in zip(panels, NAMES, strict=True):
        panel.set(title=incident, ylim=(-3, 103))
        daemons = {name: name for name in LINE_STYLES} | {"the best rival": best_rival(results, incident)}
        for label, daemon in daemons.items():
            for run in runs_of(results, incident, daemon, [HEAT_SEED if daemon == "none" else seed]):
                (lines[label],) = panel.plot(
                    [100, *run.on_time_percents], **LINE_STYLES.get(label, RIVAL_STYLE)
                )
    key.axis("off")
    key.legend(lines.values(), lines.keys(), loc="center", frameon=False, fontsize="small")
    figure.supxlabel("Seconds from the batch job's start, in an emulated guest")
    figure.supylabel("Requests on time, %")
    figure.savefig(path, dpi=90)
