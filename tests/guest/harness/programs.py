"""Compiles the guest's agent, and each file of programs/ into a workload of that name."""

from pathlib import Path

from .cache import GUEST_SOURCES, cached, progress, run_tool
from .cross import COMPILER, sysroot

AGENT = GUEST_SOURCES / "agent"
PROGRAMS = GUEST_SOURCES / "programs"
SUPPORT = PROGRAMS / "support"

# One flag a line, in the form that clang-tidy finds by itself.
FLAGS = GUEST_SOURCES / "compile_flags.txt"


def build_programs(architecture: str = "amd64") -> Path:
    compiler = [COMPILER, f"--sysroot={sysroot()}"] if architecture == "arm64" else ["gcc"]

    def build(folder: Path) -> None:
        sources = {source.stem: [source] for source in PROGRAMS.glob("*.c")}
        sources["guest-agent"] = list(AGENT.glob("*.c"))
        (folder / "bin").mkdir()
        gcc = [*compiler, f"@{FLAGS}", f"-I{SUPPORT}", "-O2", "-g"]
        with progress("Compiling the guest's programs"):
            run_tool(*gcc, "-c", *SUPPORT.glob("*.c"), cwd=folder)
            for name, files in sources.items():
                run_tool(*gcc, *files, *folder.glob("*.o"), "-lsystemd", "-o", folder / "bin" / name)
            for source in PROGRAMS.glob("preload/*.c"):
                run_tool(*gcc, "-shared", "-fPIC", source, "-o", folder / "bin" / f"{source.stem}.so")

    inputs = [Path(__file__), FLAGS, *sorted(AGENT.glob("*.[ch]")), *sorted(PROGRAMS.rglob("*.[ch]"))]
    return cached(f"programs-{architecture}", inputs, build) / "bin"
