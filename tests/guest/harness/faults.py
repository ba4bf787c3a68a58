"""Ways in which a host's file systems break. Each lasts as long as its context."""

from collections.abc import Iterator
from contextlib import contextmanager

from .guest import SPARE_DISK, Guest

# Blocks first, then the last few that a folder can still get.
FILL = """\
mkdir {0} && cd {0}
fallocate --length $(($(stat -f -c '%a*%S' .) + 1)) most 2> /dev/null
cat /dev/zero > rest 2> /dev/null; sync -f .
n=0; while mkdir $n 2> /dev/null && echo > $n/byte; do n=$((n + 1)); done 2> /dev/null
"""


@contextmanager
def _between(guest: Guest, beginning: str, end: str) -> Iterator[None]:
    was_reusable, guest.reusable = guest.reusable, False
    guest.run(beginning)
    yield
    guest.run(end)
    guest.reusable = was_reusable


@contextmanager
def own_file_system(guest: Guest, folder: str) -> Iterator[None]:
    """In the guest, / and /run are file systems already."""
    if folder in ("/", "/run"):
        yield
        return
    make = f"mkfs.ext4 -q -F -E nodiscard {SPARE_DISK} 16M && mount {SPARE_DISK} {folder}"
    with _between(guest, f"{make} && mkdir {folder}/lib {folder}/tmp", f"umount {folder}"):
        yield


@contextmanager
def full(guest: Guest, folder: str) -> Iterator[None]:
    ballast = f"{folder.rstrip('/')}/ballast"
    with _between(guest, FILL.format(ballast) + "true", f"rm -r {ballast}"):
        assert guest.run(f"head -c 4096 /dev/zero > {ballast}/more", check=False).status != 0
        yield


@contextmanager
def read_only(guest: Guest, folder: str) -> Iterator[None]:
    with _between(guest, f"mount -o remount,ro {folder}", f"mount -o remount,rw {folder}"):
        yield


@contextmanager
def hung(guest: Guest, folder: str) -> Iterator[None]:
    """Whoever looks into the folder waits in D state, and no signal ends that."""
    table = f"0 32768 linear {SPARE_DISK} 0"
    node = "/dev/$(dmsetup info -c --noheadings -o blkdevname hung)"
    beginning = (
        f"modprobe dm-mod && dmsetup create --noudevsync hung --table '{table}'"
        f" && mkfs.ext4 -q -F -E nodiscard {node} && mount {node} {folder}"
        " && dmsetup suspend --noudevsync hung && echo 2 > /proc/sys/vm/drop_caches"
    )
    end = f"dmsetup resume --noudevsync hung && umount --lazy {folder}"
    with _between(guest, beginning, end):
        yield
    guest.reusable = False


LEDGER = "/run/reliefd/ledger"

# Each of these loses every entry.
LEDGER_DAMAGE = {
    "cut short": f"truncate --size 40 {LEDGER}",
    "zeroed": f"dd if=/dev/zero of={LEDGER} bs=640K count=1 conv=notrunc status=none",
    "overwritten": f"head -c 9999 /dev/urandom > {LEDGER}",
    "removed": f"rm {LEDGER}",
}
