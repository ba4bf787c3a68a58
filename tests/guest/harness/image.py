"""The guest's kernel and root disk, unpacked from Debian's packages: no chroot, mount or package script."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .apt import Apt
from .cache import GUEST_SOURCES, cached, progress, run_tool

KERNEL_PACKAGES = {"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}

BASE_PACKAGES = """
    base-files bash dash coreutils diffutils findutils grep sed mawk tar libc-bin util-linux mount procps kmod
    attr dmsetup e2fsprogs systemd dbus gunicorn tmux ncurses-base
    libsystemd0 libinih1 libbpf1 libelf1 libjansson4 libsmartcols1 libsqlite3-0 libcurl4 libmicrohttpd12
""".split()

APPLICATION_PACKAGES = """
    postgresql redis-server nginx wrk gcc libc6-dev make rsync xz-utils xfsprogs btrfs-progs dpkg nano numactl
    oomd
""".split()

FLEET_PACKAGES = """
    iproute2 socat haproxy podman crun docker.io containerd containernetworking-plugins redis-server
""".split()

FLAVOURS = {
    "base": BASE_PACKAGES,
    "full": BASE_PACKAGES + APPLICATION_PACKAGES,
    "dpkg": BASE_PACKAGES + ["dpkg", "init-system-helpers", "perl-base"],
    "peers": BASE_PACKAGES + ["earlyoom", "nohang", "systemd-oomd", "oomd"],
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


def build_image(kernel: str, flavour: str) -> Image:
    def build(folder: Path) -> None:
        work = folder / "work"
        with progress(f"Downloading the guest's packages (Linux {kernel}, {flavour})"):
            packages = _download(work / "apt", FLAVOURS[flavour], KERNEL_PACKAGES[kernel])
        with progress("Making the guest's root disk"):
            _unpack(packages, work / "root")
            if flavour == "dpkg":
                _register(packages, work / "root")
            _pack(work / "root", folder)
        shutil.rmtree(work)

    folder = cached(f"root-{flavour}-{kernel}", [Path(__file__), INIT], build)
    return Image(kernel=folder / "vmlinuz", root_disk=folder / "root.img")


def _download(state: Path, packages: list[str], kernel_package: str) -> list[Path]:
    apt = Apt(state)
    apt.run("apt-get", "install", "--download-only", "--yes", *packages)
    # The kernel alone: it depends on initramfs tools, which the guest does without.
    dependencies = apt.run("apt-cache", "depends", kernel_package)
    apt.run("apt-get", "download", *re.findall(r"Depends: (linux-image-\S+)", dependencies))
    return apt.downloaded()


def _unpack(packages: list[Path], root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")

    def unpack_one(package: Path) -> None:
        script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$2" "${@:3}"'
        excluded = [f"--exclude=./usr/share/{name}" for name in ("doc", "info", "locale", "man")]
        run_tool("bash", "-o", "pipefail", "-c", script, "bash", package, root, *excluded)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(unpack_one, packages))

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
    (kernel,) = root.glob("boot/vmlinuz-*")
    run_tool("depmod", "-b", root, kernel.name.removeprefix("vmlinuz-"))
    kernel.rename(folder / "vmlinuz")
    make_file_system(root, folder / "root.img", "3G")


def make_file_system(tree: Path, disk: Path, size: str) -> None:
    # fakeroot makes the files root's, whoever builds. The inode tables are zeroed now (as holes), or the
    # guest's kernel would do it in the middle of a test.
    features = "lazy_itable_init=0,assume_storage_prezeroed=1"
    run_tool("fakeroot", "mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", features, "-d", tree, disk, size)
