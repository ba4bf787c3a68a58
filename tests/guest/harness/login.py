"""A login in which someone edits a file and installs a package."""

from .guest import Guest
from .layouts import start_login

FOLDER = "/dev/shm/login"
DPKG = f"dpkg --root={FOLDER}/root --force-script-chrootless --force-bad-path --log=/dev/null"

CONTROL = "Package: sample\nVersion: 1\nArchitecture: all\nMaintainer: Nobody\nDescription: sample\n"
POSTINST = f"#!/bin/sh\nread -r _ < {FOLDER}/go\n"


class BusyLogin:
    """Returns once nano runs, and dpkg waits in the package's postinst. Needs the "full" flavour."""

    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        guest.run(f"mkdir -p {FOLDER}/sample/DEBIAN {FOLDER}/root/var/lib/dpkg && mkfifo {FOLDER}/go")
        guest.write(f"{FOLDER}/sample/DEBIAN/control", CONTROL)
        guest.write(f"{FOLDER}/sample/DEBIAN/postinst", POSTINST)
        guest.run(f"cd {FOLDER} && chmod 755 sample/DEBIAN/postinst && dpkg-deb -Znone --build sample")
        editor = f"LC_ALL=C.UTF-8 tmux -S {FOLDER}/tmux new-session -d nano {FOLDER}/letter"
        script = f"{editor}; {DPKG} --install {FOLDER}/sample.deb; exec sleep infinity"
        self.unit = start_login(guest, 1, ["sh", "-c", script])
        guest.wait_until(lambda: self.runs("nano") and self.runs("sample.postinst"), 60, "nano and dpkg")

    def runs(self, program: str) -> bool:
        return self.guest.run(["pgrep", "--exact", program], check=False).status == 0

    def finish_install(self) -> None:
        """Raises unless the package ends up configured."""
        self.guest.run(f"echo > {FOLDER}/go", timeout=10)
        self.guest.wait_until(
            lambda: "install ok installed" in self.guest.read(f"{FOLDER}/root/var/lib/dpkg/status"),
            30,
            "the package to be configured",
        )
