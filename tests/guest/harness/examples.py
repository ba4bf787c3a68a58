"""The examples in the docs, so that the tests run what readers copy."""

import re
import textwrap

from .cache import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def blocks(text: str, language: str) -> list[str]:
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", text, re.S | re.M)
    return [textwrap.dedent(block) for _, block in found]


def examples(page: str, language: str) -> list[str]:
    return blocks((REPOSITORY / "docs" / page).read_text(), language)
