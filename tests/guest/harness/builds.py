"""The builds besides the usual two, each in the folder of its name below build/."""

from pathlib import Path

from .cache import REPOSITORY, progress, run_tool
from .cross import sysroot

AS_INSTALLED = ["--sysconfdir=/etc", "--localstatedir=/var"]
SANITIZED = ["-Db_sanitize=address,undefined", "-Db_lundef=false"]
# Unlike gcc, which checks pointers in the unit tests, clang objects to NULL + 0: the end of an empty array.
FUZZ_FLAGS = "-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow"

# Each one's compiler and options.
BUILDS = {
    "arm64": ("gcc", [*AS_INSTALLED, "--buildtype=debugoptimized"]),
    "clang": ("clang", ["--buildtype=release"]),
    "fuzz": ("clang", [*SANITIZED, "-Dtests=true", "-Doptimization=1", f"-Dc_args={FUZZ_FLAGS}"]),
    "least": ("gcc", [*AS_INSTALLED, "-Dbpf=disabled", "-Dgateway=disabled", "-Dman=disabled"]),
    "threads": (
        "gcc",
        [*AS_INSTALLED, "-Db_sanitize=thread", "-Dc_link_args=-static-libtsan", "-Db_lundef=false"],
    ),
}


def build(name: str, *targets: str) -> Path:
    compiler, options = BUILDS[name]
    folder = REPOSITORY / "build" / name
    if name == "arm64":
        options = [*options, f"--cross-file={sysroot()}/cross.ini"]
    with progress(f"Building {folder.relative_to(REPOSITORY)}"):
        if not (folder / "build.ninja").exists():
            run_tool("env", f"CC={compiler}", "meson", "setup", folder, REPOSITORY, "-Dwerror=true", *options)
        run_tool("meson", "compile", "-C", folder, *targets)
    return folder
