"""The guest's other disks: the workloads' data, and the payload that is unpacked at each boot."""

import os
import shutil
import tarfile
from pathlib import Path

from .cache import GUEST_SOURCES, REPOSITORY, cached, progress, run_tool
from .image import make_file_system
from .programs import build_programs

PRODUCT_BUILD = REPOSITORY / os.environ.get("RELIEFD_GUEST_PRODUCT", "build/release")

MB = 1024 * 1024
DATA_FILES_MB = {"web.data": 350, "flood.data": 64}
SPARSE_FILES_MB = {"scan.data": 1536}


def build_slow_disk() -> Path:
    def build(folder: Path) -> None:
        tree = folder / "tree"
        (tree / "scratch").mkdir(parents=True)
        with progress("Making the guest's data disk"):
            for name, size_mb in DATA_FILES_MB.items():
                # Not zeros: mke2fs would turn them into holes, which cost no reads.
                (tree / name).write_bytes(b"x" * (size_mb * MB))
            for name, size_mb in SPARSE_FILES_MB.items():
                make_sparse_file(tree / name, size_mb)
            make_file_system(tree, folder / "slow.img", "3G")
        shutil.rmtree(tree)

    return cached("slow-disk", [Path(__file__)], build) / "slow.img"


def make_sparse_file(path: Path, size_mb: int) -> Path:
    with open(path, "wb") as file:
        file.truncate(size_mb * MB)
    return path


def build_payload(folder: Path, build: Path, architecture: str) -> Path:
    """Packs the overlay, the guest's programs and the product, so that changing them costs no new image."""
    payload = folder / "payload.tar"
    with tarfile.open(payload, "w") as archive:
        archive.add(GUEST_SOURCES / "overlay", ".", filter=_owned_by_root)
        archive.add(build_programs(architecture), "usr/local/bin", filter=_owned_by_root)
        product = folder / "product"
        run_tool("meson", "install", "--no-rebuild", "-C", build, "--destdir", product)
        archive.add(product, ".", filter=_owned_by_root)
    return payload


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member
