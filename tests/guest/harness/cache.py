"""Where built things are kept, and when they are built again."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

GUEST_SOURCES = Path(__file__).resolve().parents[1]
REPOSITORY = GUEST_SOURCES.parents[1]
CACHE = Path(os.environ.get("RELIEFD_GUEST_CACHE", REPOSITORY / "build/guest")).resolve()


class BuildError(Exception):
    pass


def run_tool(*argv: str | Path, cwd: Path | None = None) -> str:
    """Runs a program on the host and returns its output."""
    environment = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "LC_ALL": "C"}
    result = subprocess.run(argv, cwd=cwd, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        raise BuildError(f"{' '.join(map(str, argv))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


@contextmanager
def progress(what: str) -> Iterator[None]:
    """Names a long step, and prints a dot every two seconds while it lasts."""
    finished = threading.Event()

    def print_dots() -> None:
        while not finished.wait(2):
            print(".", end="", file=sys.stderr, flush=True)

    print(f"{what} ", end="", file=sys.stderr, flush=True)
    started = time.monotonic()
    threading.Thread(target=print_dots, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        print(f" {time.monotonic() - started:.0f} s", file=sys.stderr)


def cached(name: str, inputs: Iterable[str | Path], build: Callable[[Path], None]) -> Path:
    """Returns the folder NAME of the cache, which `build` fills afresh if a string or file has changed."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
        digest.update(b"\0")

    folder = CACHE / name
    stamp = folder / ".inputs"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != digest.hexdigest():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            stamp.write_text(digest.hexdigest())
    return folder
