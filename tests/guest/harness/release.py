"""Release 0.1.0: what its manual promised, and its packages.

The promises are copied into tests/release/, since a clone may lack the history.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .cache import REPOSITORY, BuildError, cached, progress, run_tool

COMMIT = "67caffc1ce53e726acb6c2c8a50e714714f0f46b"
FIXTURES = REPOSITORY / "tests/release"
DOCUMENTED: dict[str, Any] = json.loads((FIXTURES / "documented.json").read_text())


def withdrawn() -> set[str]:
    """What the changelog's steps to upgrade give up, in the words "`NAME` is gone"."""
    changelog = (REPOSITORY / "CHANGELOG.md").read_text()
    steps = "".join(re.findall(r"^### To upgrade$(.*?)^##", changelog, re.S | re.M))
    return set(re.findall(r"`([^`]+)`\s+is\s+gone", steps))


def assert_kept(promised: Iterable[str], found: Iterable[str], where: str) -> None:
    lost = set(promised) - set(found) - withdrawn()
    assert not lost, f"{where} lacks {sorted(lost)}, and the changelog has no step to upgrade"


def released_tree() -> Path:
    """Its sources in source/, and its packages beside them."""

    def build(folder: Path) -> None:
        try:
            run_tool(
                "git", "archive", "--prefix=source/", "-o", folder / "source.tar", COMMIT, cwd=REPOSITORY
            )
        except BuildError as error:
            error.add_note("This needs the history. In a shallow clone, run: git fetch --unshallow")
            raise
        with progress("Building the packages of the release"):
            run_tool("tar", "-xf", "source.tar", cwd=folder)
            run_tool(
                "dpkg-buildpackage", "--no-sign", "--build=binary", "--post-clean", cwd=folder / "source"
            )

    return cached("release", [COMMIT], build)
