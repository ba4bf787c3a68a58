"""QEMU from Debian's backports, unpacked. It uses the libraries that Debian 12's own QEMU has brought.

That one, 7.2, can keep a stale translation when the guest's kernel patches its own code, as it does for each
probe. The guest then dies of "Oops: int3" or a soft lockup.
"""

import functools
import shutil
import warnings
from pathlib import Path

from .apt import Apt
from .cache import BuildError, cached, progress, run_tool

PACKAGES = ["qemu-system-x86", "qemu-system-data", "seabios"]
PROGRAM = "qemu-system-x86_64"


@functools.cache
def emulator_command() -> list[str]:
    def build(folder: Path) -> None:
        with progress("Downloading QEMU from Debian's backports"):
            apt = Apt(folder / "apt")
            apt.switch_to_backports()
            apt.unpack_alone(PACKAGES, folder)
        shutil.rmtree(folder / "apt")
        run_tool(folder / "usr/bin" / PROGRAM, "--version")

    try:
        files = cached("qemu", PACKAGES, build) / "usr"
    except BuildError as error:
        warnings.warn(
            f"Using the host's QEMU, under which the guest's kernel may crash now and then: {error}"
        )
        return [PROGRAM]
    return [f"{files}/bin/{PROGRAM}", "-L", f"{files}/share/qemu", "-L", f"{files}/share/seabios"]
