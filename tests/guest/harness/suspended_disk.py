"""A device on which reads wait in D state for as long as a test likes."""

from collections.abc import Iterator
from contextlib import contextmanager

from .guest import Guest


@contextmanager
def suspended_disk(guest: Guest) -> Iterator[list[str]]:
    """Yields a command that reads one block of it. The read finishes when the context ends."""
    guest.run("modprobe -a dm-mod dm-zero && dmsetup create --noudevsync stuck --table '0 2048 zero'")
    name = guest.run("dmsetup info -c --noheadings -o blkdevname stuck").stdout.strip()
    guest.run("dmsetup suspend --noudevsync stuck")
    try:
        yield f"dd if=/dev/{name} of=/dev/null iflag=direct bs=4096 count=1".split()
    finally:
        guest.run("dmsetup resume --noudevsync stuck && dmsetup remove --noudevsync --deferred stuck")
