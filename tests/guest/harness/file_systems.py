"""The file systems that an application and its neighbour can share. Each is on a slow disk."""

from dataclasses import dataclass

from .guest import SLOW_DISK, SPARE_DISK, Guest

SPARE_MOUNT = "/run/spare"  # guest-reset unmounts it
SECTOR_BYTES = 512


@dataclass(frozen=True)
class FileSystem:
    disk: str
    folder: str
    make_command: str = ""

    def prepare(self, guest: Guest) -> None:
        if self.make_command:
            guest.run(
                f"{self.make_command} {self.disk} && mount --mkdir -o noatime {self.disk} {self.folder}"
            )

    def disk_number(self, guest: Guest) -> str:
        """As MAJOR:MINOR."""
        return self._read(guest, "dev").strip()

    def written_mb(self, guest: Guest) -> float:
        """What has reached the disk since boot, from anyone. A stock host counts no I/O by cgroup."""
        return int(self._read(guest, "stat").split()[6]) * SECTOR_BYTES / 1e6

    def _read(self, guest: Guest, name: str) -> str:
        return guest.read(f"{self.disk.replace('/dev', '/sys/block')}/{name}")


FILE_SYSTEMS = {
    "ext4": FileSystem(SLOW_DISK, "/slow/scratch"),
    "xfs": FileSystem(SPARE_DISK, SPARE_MOUNT, "modprobe xfs && mkfs.xfs -q -f -K"),
    "btrfs": FileSystem(SPARE_DISK, SPARE_MOUNT, "modprobe btrfs && mkfs.btrfs -q -f -K"),
}
