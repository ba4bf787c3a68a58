"""helm, and the chart."""

import json
import tempfile
from pathlib import Path
from typing import Any

import yaml

from .cache import REPOSITORY, run_tool
from .conda import conda_programs

CHART = REPOSITORY / "deploy/chart"


def helm(*arguments: str | Path, values: dict[str, Any] | None = None) -> str:
    program = conda_programs("helm", ["kubernetes-helm=4"]) / "helm"
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        print(json.dumps(values), file=file, flush=True)
        return run_tool(program, *arguments, *(["--values", file.name] if values else []))


def rendered(**values: Any) -> dict[str, Any]:
    """The chart's objects, by "KIND/NAME"."""
    objects = yaml.safe_load_all(helm("template", "reliefd", CHART, "--namespace=reliefd", values=values))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in objects if each}
