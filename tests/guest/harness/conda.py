"""Programs that Debian lacks, from conda-forge."""

from pathlib import Path

from .cache import cached, progress, run_tool


def conda_programs(name: str, packages: list[str]) -> Path:
    """Returns the folder that holds them."""

    def build(folder: Path) -> None:
        with progress(f"Installing {', '.join(packages)} from conda-forge"):
            create = "micromamba create --yes --override-channels --channel conda-forge --prefix".split()
            run_tool(*create, folder / "env", *packages)

    return cached(name, packages, build) / "env/bin"
