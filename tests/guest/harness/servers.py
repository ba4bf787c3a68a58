"""Servers that the tests run on the host's loopback."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(predicate: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    """Returns the predicate's first true value. A server that is not up yet counts as false."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if value := predicate():
                return value
        except OSError:
            pass
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.1)


@contextmanager
def running(argv: Sequence[str | Path], log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with open(log, "ab") as output:
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *argv], stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()
