"""The examples in the docs, so that the tests run what readers copy."""

import re

from .cache import REPOSITORY


def examples(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (REPOSITORY / "docs" / page).read_text(), re.S | re.M)
