"""The systems that the guest can be. It runs the host's binaries, so its release is the host's or newer."""

import platform
from dataclasses import dataclass

HOST_SUITE = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
SUPPORTED_HOST_SUITES = ("bookworm", "trixie")

# Of systemctl daemon-reload in the usual guest: systemd 252 does, and 257 does not.
RELOAD_RESETS_KNOBS = HOST_SUITE == "bookworm"


@dataclass(frozen=True)
class System:
    kernel_suite: str
    kernel_package: str
    suite: str = HOST_SUITE
    architecture: str = "amd64"


SYSTEMS = {
    "6.1": System("bookworm", "linux-image-cloud-amd64"),
    "6.12": System("bookworm", "linux-image-6.12-cloud-amd64"),
    "debian-13": System("trixie-backports", "linux-image-cloud-amd64", suite="trixie"),
    # On this kernel fentry cannot attach.
    "arm64": System("bookworm", "linux-image-cloud-arm64", architecture="arm64"),
}
