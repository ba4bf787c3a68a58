"""QEMU. On Debian 12 it comes from the backports, and uses the libraries that the release's own has brought.

That one, 7.2, can keep a stale translation when the guest's kernel patches its own code, as it does for each
probe. The guest then dies of "Oops: int3" or a soft lockup.
"""

import functools
import shutil
import warnings
from pathlib import Path

from .apt import Apt
from .cache import BuildError, cached, progress, run_tool
from .systems import HOST_SUITE

# Each architecture's package and program.
EMULATORS = {
    "amd64": ("qemu-system-x86", "qemu-system-x86_64"),
    "arm64": ("qemu-system-arm", "qemu-system-aarch64"),
}


@functools.cache
def emulator_command(architecture: str) -> list[str]:
    package, program = EMULATORS[architecture]
    packages = [package, "qemu-system-data", "seabios"]
    if HOST_SUITE != "bookworm":
        return [program]

    def build(folder: Path) -> None:
        with progress("Downloading QEMU from Debian's backports"):
            apt = Apt(folder / "apt")
            apt.switch_to("bookworm-backports")
            apt.unpack_alone(packages, folder)
        shutil.rmtree(folder / "apt")
        run_tool(folder / "usr/bin" / program, "--version")

    try:
        files = cached(f"qemu-{architecture}", packages, build) / "usr"
    except BuildError as error:
        warnings.warn(
            f"Using the host's QEMU, under which the guest's kernel may crash now and then: {error}"
        )
        return [program]
    return [f"{files}/bin/{program}", "-L", f"{files}/share/qemu", "-L", f"{files}/share/seabios"]
