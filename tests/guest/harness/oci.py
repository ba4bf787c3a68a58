"""Container images, as OCI archives."""

import shutil
import tempfile
from pathlib import Path

from .cache import REPOSITORY, run_tool
from .disks import PRODUCT_BUILD
from .programs import build_programs

WORKLOAD_IMAGE = "localhost/workload:1"


def build_product_image(archive: Path) -> Path:
    """As "./dev image" does."""
    run_tool(REPOSITORY / "deploy/image/build-image", PRODUCT_BUILD, archive)
    return archive


def build_workload_image(archive: Path) -> Path:
    """Its own command only sleeps, so it serves for a pod's sandbox too."""
    programs = [build_programs() / name for name in ("web", "flood", "grow")]
    with tempfile.TemporaryDirectory() as root:
        Path(root, "usr/bin").mkdir(parents=True)
        for program in (*programs, Path("/usr/bin/sh"), Path("/usr/bin/sleep")):
            shutil.copy(program, Path(root, "usr/bin"))
        run_tool(REPOSITORY / "deploy/image/pack-image", root, WORKLOAD_IMAGE, archive, "sleep", "infinity")
    return archive
