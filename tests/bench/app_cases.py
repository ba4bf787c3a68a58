"""What "./dev bench apps" plays, against whom, and what reliefd has to reach."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

KERNELS = ("6.1", "6.12")
FLOOD = "dd"  # the job beside which reliefd is held to the oracle

POINTS_ABOVE_ORACLE = 5
PERCENT_OF_ORACLES_WORK = 70
POINTS_ABOVE_NO_DAEMON = 3

# Of the limits tried, it left the lowest slow share on each file system. --oracle-limit tries another.
ORACLE_MB_PER_SECOND = 14


@dataclass(frozen=True, order=True)
class Case:
    kernel: str = "6.1"
    file_system: str = "ext4"
    role: str = "database"
    application: str = "postgres"
    job: str = FLOOD

    def __str__(self) -> str:
        return f"{self.application} beside {self.job}, {self.file_system}, {self.role}, Linux {self.kernel}"

    @property
    def seconds(self) -> int:
        """A flood's first stall lasts some seconds whatever is done, and must not be most of the run."""
        return 30 if self.job == FLOOD else 20

    def contestants(self, run: int) -> list[str]:
        """They take turns to go first. No target rests on no daemon's figures in a flood: one run will do."""
        names = ["reliefd", "oracle" if self.job == FLOOD else "none"]
        return ["none"] * (self.job == FLOOD and run == 0) + (names if run % 2 else names[::-1])


DEFAULT_PLAN = [
    Case("6.1", "ext4", "database", "postgres", "dd"),
    Case("6.1", "btrfs", "server", "postgres", "dd"),
    Case("6.12", "xfs", "database", "postgres", "dd"),
    Case("6.1", "ext4", "database", "postgres", "pg_basebackup"),
    Case("6.12", "ext4", "server", "postgres", "pg_dump"),
    Case("6.1", "xfs", "server", "postgres", "cp"),
    Case("6.12", "btrfs", "database", "postgres", "rsync"),
    Case("6.1", "ext4", "server", "postgres", "tar-xz"),
    Case("6.12", "ext4", "database", "postgres", "compile"),
]


@dataclass(frozen=True)
class Run:
    slow_percent: float
    p99_seconds: float
    work_per_second: float
    steps: list[str]


@dataclass(frozen=True)
class Verdict:
    claim: str
    met: bool


def median_of(runs: Sequence[Run], figure: Callable[[Run], float]) -> float:
    return median(figure(run) for run in runs)


def judge(case: Case, runs: Mapping[str, Sequence[Run]]) -> list[Verdict]:
    """By the median, over the runs, of how reliefd did against the rival that it was paired with."""
    rival = "oracle" if case.job == FLOOD else "none"
    pairs = list(zip(runs.get("reliefd", ()), runs.get(rival, ())))
    if case.job != FLOOD:
        # Where reliefd took no step, a difference is only noise.
        pairs = [(ours, theirs) for ours, theirs in pairs if ours.steps]
    if not pairs:
        return []

    points = median(ours.slow_percent - theirs.slow_percent for ours, theirs in pairs)
    allowed = POINTS_ABOVE_ORACLE if case.job == FLOOD else POINTS_ABOVE_NO_DAEMON
    verdicts = [
        Verdict(f"slow share {points:+.1f} points on {rival} (at most +{allowed})", points <= allowed)
    ]
    if case.job == FLOOD:
        percent = median(100 * ours.work_per_second / theirs.work_per_second for ours, theirs in pairs)
        claim = f"throughput {percent:.0f}% of the oracle's (at least {PERCENT_OF_ORACLES_WORK}%)"
        verdicts.append(Verdict(claim, percent >= PERCENT_OF_ORACLES_WORK))
    return verdicts
