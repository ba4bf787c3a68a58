"""Builds for arm64, against Debian's libraries unpacked into a folder."""

import shutil
from pathlib import Path

from .apt import Apt, unpack
from .cache import cached, progress

COMPILER = "aarch64-linux-gnu-gcc"
LIBRARIES = """
    libc6-dev libbpf-dev libelf-dev libsystemd-dev libinih-dev libjansson-dev libsmartcols-dev libsqlite3-dev
    libcurl4-openssl-dev libmicrohttpd-dev
""".split()

CROSS_FILE = """\
[binaries]
c = ['{compiler}', '--sysroot={root}']
pkgconfig = 'pkg-config'

[properties]
sys_root = '{root}'
pkg_config_libdir = ['{root}/usr/lib/aarch64-linux-gnu/pkgconfig', '{root}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def sysroot() -> Path:
    """It holds meson's cross file too, as cross.ini."""

    def build(folder: Path) -> None:
        with progress("Downloading the libraries for arm64"):
            apt = Apt(folder / "apt", "arm64")
            apt.run("apt-get", "install", "--download-only", "--yes", *LIBRARIES)
            unpack(apt.downloaded(), folder)
        shutil.rmtree(folder / "apt")
        (folder / "cross.ini").write_text(CROSS_FILE.format(compiler=COMPILER, root=folder))

    return cached("sysroot-arm64", [Path(__file__)], build)
