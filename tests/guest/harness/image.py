"""The guest's kernel and root disk, unpacked from Debian's packages: no chroot, mount or package script."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .apt import Apt, unpack
from .cache import GUEST_SOURCES, REPOSITORY, cached, progress, run_tool
from .systems import HOST_SUITE, SYSTEMS, System

BASE_PACKAGES = """
    base-files bash dash coreutils diffutils findutils grep sed mawk tar libc-bin util-linux mount procps kmod
    attr dmsetup e2fsprogs systemd dbus gunicorn tmux ncurses-base
    libsystemd0 libinih1 libbpf1 libelf1 libjansson4 libsmartcols1 libsqlite3-0 libcurl4 libmicrohttpd12
""".split()

APPLICATION_PACKAGES = """
    postgresql redis-server nginx wrk gcc libc6-dev make rsync xz-utils xfsprogs btrfs-progs dpkg nano numactl
""".split()

PEER_PACKAGES = ["earlyoom", "nohang", "systemd-oomd", "oomd"]

FLEET_PACKAGES = """
    iproute2 socat haproxy podman crun docker.io containerd containernetworking-plugins redis-server
""".split()
if HOST_SUITE != "bookworm":
    FLEET_PACKAGES.append("docker-cli")  # which docker.io there only recommends


def dev_packages(kind: str = r"\w+") -> list[str]:
    """Those that ./dev installs."""
    lists = re.findall(
        rf"^{kind}_PACKAGES=\((.*?)\)", (REPOSITORY / "dev").read_text(), re.DOTALL | re.MULTILINE
    )
    return " ".join(lists).split()


FLAVOURS = {
    "base": BASE_PACKAGES,
    "full": BASE_PACKAGES + APPLICATION_PACKAGES + PEER_PACKAGES,
    "dpkg": BASE_PACKAGES + ["dpkg", "init-system-helpers", "perl-base"],
    "build": BASE_PACKAGES + ["dpkg", *dev_packages("BUILD")],
    "desktop": BASE_PACKAGES + ["dbus-user-session", "dunst", "xvfb", "fonts-dejavu-core"],
    "fleet": BASE_PACKAGES + FLEET_PACKAGES,
}

# What the packages' scripts would have linked.
ALTERNATIVES = {"awk": "mawk", "cc": "gcc", "which": "which.debianutils"}

INIT = GUEST_SOURCES / "init"


@dataclass(frozen=True)
class Image:
    kernel: Path
    root_disk: Path


def build_image(system: str, flavour: str) -> Image:
    def build(folder: Path) -> None:
        work = folder / "work"
        with progress(f"Downloading the guest's packages ({system}, {flavour})"):
            packages = _download(work / "apt", FLAVOURS[flavour], SYSTEMS[system])
        with progress("Making the guest's root disk"):
            _unpack(packages, work / "root")
            if flavour in ("dpkg", "build"):
                _register(packages, work / "root")
            _pack(work / "root", folder)
        shutil.rmtree(work)

    folder = cached(
        f"root-{flavour}-{system}", [Path(__file__), INIT, repr((SYSTEMS[system], FLAVOURS[flavour]))], build
    )
    return Image(kernel=folder / "vmlinuz", root_disk=folder / "root.img")


def _download(state: Path, packages: list[str], system: System) -> list[Path]:
    apt = Apt(state, system.architecture)
    apt.switch_to(system.suite)
    apt.run("apt-get", "install", "--download-only", "--yes", *packages)
    apt.switch_to(system.kernel_suite)
    apt.run("apt-get", "download", *_kernel_parts(apt, system.kernel_package))
    return apt.downloaded()


def _kernel_parts(apt: Apt, package: str) -> set[str]:
    """Not the initramfs tools that it depends on too, which the guest does without."""
    parts = set(
        re.findall(
            r"Depends: (linux-(?:image|binary|modules|base)-\S+)", apt.run("apt-cache", "depends", package)
        )
    )
    return parts.union(*(_kernel_parts(apt, part) for part in parts))


def _unpack(packages: list[Path], root: Path) -> None:
    unpack(packages, root)
    for name, program in ALTERNATIVES.items():
        if (root / "usr/bin" / program).exists():
            (root / "usr/bin" / name).symlink_to(program)
    for name in ("slow", "usr/local/bin", "usr/local/sbin"):
        (root / name).mkdir(parents=True)
    shutil.copy(INIT, root / "init")


def _register(packages: list[Path], root: Path) -> None:
    """As installed, so that dpkg checks another package's dependencies against them."""
    database = root / "var/lib/dpkg"
    (database / "info").mkdir(parents=True, exist_ok=True)
    entries = (run_tool("dpkg-deb", "--field", package) for package in packages)
    (database / "status").write_text("".join(f"{entry}Status: install ok installed\n\n" for entry in entries))


def _pack(root: Path, folder: Path) -> None:
    (modules,) = root.glob("usr/lib/modules/*")
    run_tool("depmod", "-b", root, modules.name)
    (kernel,) = [*modules.glob("vmlinuz")] or root.glob("boot/vmlinuz-*")
    kernel.rename(folder / "vmlinuz")
    make_file_system(root, folder / "root.img", "3G")


def make_file_system(tree: Path, disk: Path, size: str) -> None:
    # fakeroot makes the files root's, whoever builds. The inode tables are zeroed now (as holes), or the
    # guest's kernel would do it in the middle of a test.
    features = "lazy_itable_init=0,assume_storage_prezeroed=1"
    run_tool("fakeroot", "mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", features, "-d", tree, disk, size)
