"""A user's own systemd and session bus, as a login starts them. Needs the "desktop" flavour."""

import shlex

from .guest import Guest
from .layouts import start_instance
from .unit import Unit


def start_display(guest: Guest) -> None:
    guest.start_unit("display.service", "Xvfb :0 -ac -screen 0 320x240x8 -extension GLX".split())
    guest.wait_until(
        lambda: guest.run("sleep 1; test -S /tmp/.X11-unix/X0", check=False).status == 0, 120, "X"
    )


class Session:
    def __init__(self, guest: Guest, uid: int) -> None:
        self.guest = guest
        self.uid = uid
        self._runtime_folder = f"/run/user/{uid}"
        guest.reusable = False
        # The guest has no PAM, and its generators would take long.
        guest.run(
            f"rm -rf /usr/lib/systemd/user-*generators && install -d -m 700 -o {uid} {self._runtime_folder}"
        )
        properties = {
            "Type": "notify",
            "User": str(uid),
            "Delegate": "pids memory",
            "Environment": f"XDG_RUNTIME_DIR={self._runtime_folder}",
        }
        self.manager = start_instance(
            guest, f"user@{uid}.service", ["/lib/systemd/systemd", "--user"], f"user-{uid}.slice", properties
        )
        guest.run(self.command("systemctl --user start dbus.service"))

    def command(self, line: str) -> str:
        """A line of sh that runs this one as the user, in the cgroup of a terminal's window."""
        cgroup = f"/sys/fs/cgroup{self.manager.cgroup}/terminal"
        user = f"setpriv --reuid {self.uid} --regid {self.uid} --clear-groups"
        variables = f"XDG_RUNTIME_DIR={self._runtime_folder} HOME={self._runtime_folder} DISPLAY=:0"
        enter = f"mkdir -p {cgroup} && echo 0 > {cgroup}/cgroup.procs"
        return f"{enter} && exec {user} env {variables} sh -c {shlex.quote(line)}"

    def start_app(self, name: str, line: str) -> Unit:
        self.guest.run(self.command(f"systemd-run --quiet --user --unit={name} {line}"))
        unit = Unit(self.guest, name, "user.slice")
        unit.cgroup = f"{self.manager.cgroup}/app.slice/{name}"
        return unit

    def start_dunst(self) -> None:
        output = f"--property=StandardOutput=file:{self._runtime_folder}/notifications"
        options = f"--setenv=DISPLAY=:0 --property=BusName=org.freedesktop.Notifications {output}"
        self.start_app("notifier.service", f"{options} stdbuf -oL dunst -print")

    def notifications(self) -> str:
        """What dunst has shown."""
        return self.guest.read(f"{self._runtime_folder}/notifications")
