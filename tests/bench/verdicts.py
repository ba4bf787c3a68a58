"""A target, what was measured, and whether that meets it."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass


class Standing(enum.Enum):
    MET = "met"
    MISSED = "missed"
    NOT_SHOWN = "not shown"


@dataclass(frozen=True)
class Verdict:
    target: str
    measured: str
    standing: Standing


def plainly(is_met: bool) -> Standing:
    return Standing.MET if is_met else Standing.MISSED


def if_all_agree(runs_meet: Iterable[bool]) -> Standing:
    """For a figure that varies from run to run. If the runs disagree, the noise hides the answer."""
    answers = set(runs_meet)
    return plainly(answers.pop()) if len(answers) == 1 else Standing.NOT_SHOWN


def worst(standings: Iterable[Standing]) -> Standing:
    return max(standings, key=[Standing.MET, Standing.NOT_SHOWN, Standing.MISSED].index)
