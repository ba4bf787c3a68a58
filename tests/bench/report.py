"""The results as Markdown tables, and as a plot of web's health."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from daemons import DAEMONS
from harness.incidents import INCIDENTS
from play import BATCH_SECONDS, Run
from results import Results
from schedule import HEAT_SEED
from targets import judge, runs_of, work_percents

LINE_STYLES = {
    "reliefd": {"color": "#0057b8", "linewidth": 2.6, "zorder": 4},
    "oracle": {"color": "black", "linewidth": 1.2, "linestyle": ":", "zorder": 5},
    "none": {"color": "#999999", "linewidth": 2.6},
}
PEER_COLOURS = {"earlyoom": "#e69f00", "nohang": "#009e73", "systemd-oomd": "#cc79a7", "oomd": "#d55e00"}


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
    rows = [
        [daemon, *(_heat_cell(results.run(name, HEAT_SEED, daemon)) for name in INCIDENTS)]
        for daemon in DAEMONS
    ]
    return _table(rows, ["Bad seconds", *INCIDENTS])


def detail_table(results: Results, seeds: Sequence[int]) -> str:
    rows = [
        [
            incident,
            daemon,
            _spread([run.bad_seconds for run in runs]),
            _spread([run.late_requests for run in runs]),
            _spread([run.action_seconds for run in runs], 2),
            _spread([run.recovery_seconds for run in runs], 1),
            str(sum(run.needless_kills for run in runs)),
            str(sum(run.oom_kills for run in runs)),
            _spread(work_percents(results, incident, daemon, seeds)),
        ]
        for incident in INCIDENTS
        for daemon in DAEMONS
        if (runs := runs_of(results, incident, daemon, seeds))
    ]
    headers = ["Incident", "Daemon", "Bad seconds", "Late requests", "To action, s", "To recovery, s"]
    return _table(rows, [*headers, "N", "K", "Work, %"])


def target_table(results: Results) -> str:
    rows = [
        [verdict.target, verdict.measured, "yes" if verdict.is_met else "**no**"]
        for verdict in judge(results)
    ]
    return _table(rows, ["Target", "Measured", "Met"])


def plot_health(results: Results, seed: int, path: Path) -> None:
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    *panels, key = figure.subplots(2, 4, sharex=True, sharey=True).flat
    lines = {}
    for panel, incident in zip(panels, INCIDENTS):
        panel.set(title=incident, xlim=(0, BATCH_SECONDS), ylim=(-3, 103))
        for daemon in DAEMONS:
            package = daemon.removesuffix("-tuned")
            style = LINE_STYLES.get(daemon) or {
                "color": PEER_COLOURS[package],
                "linewidth": 1.1,
                "linestyle": "--" if daemon == package else "-",
            }
            for run in runs_of(results, incident, daemon, [seed]):
                (lines[daemon],) = panel.plot([100, *run.on_time_percents], **style)
    key.axis("off")
    key.legend(lines.values(), lines.keys(), loc="center", frameon=False, fontsize="small")
    figure.supxlabel("Seconds from the batch job's start, in an emulated guest")
    figure.supylabel("Requests answered within 50 ms, %")
    figure.savefig(path, dpi=90)
