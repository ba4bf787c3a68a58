"""How the demos look."""

import sys
import textwrap

from .web import Second

BAR_CELLS = 20
TEXT_COLUMNS = 100
GREEN, RED, CYAN, BOLD = 32, 31, 36, 1


def paint(text: str, colour: int) -> str:
    return f"\033[{colour}m{text}\033[0m" if sys.stdout.isatty() else text


def health_line(second: Second, number: int) -> str:
    bar = ("#" * (second.on_time_percent * BAR_CELLS // 100)).ljust(BAR_CELLS, ".")
    line = f"{number:4} s  {paint(bar, RED if second.bad else GREEN)} {second.on_time_percent:3}%"
    return f"{line}  bad" if second.bad else line


def remark(speaker: str, sentence: str) -> str:
    text = textwrap.fill(
        f"{speaker}: {sentence}", TEXT_COLUMNS, initial_indent=" " * 8, subsequent_indent=" " * 10
    )
    return paint(text, CYAN)
