"""A real application with its clients, and what those have seen."""

from .applications import CLIENT_FOLDER, CLIENT_LOG, Application
from .file_systems import FileSystem
from .guest import Guest
from .transactions import Transaction, due_between, parse_log, slow_percent, with_unfinished
from .unit import Unit


def start_script(
    guest: Guest,
    name: str,
    script: str,
    slice: str = "system.slice",
    properties: dict[str, str] | None = None,
) -> Unit:
    """From a file, as systemd would expand the dollar signs in a command line."""
    guest.write(f"{CLIENT_FOLDER}/{name}.sh", script)
    return guest.start_unit(name, ["sh", f"{CLIENT_FOLDER}/{name}.sh"], slice, properties)


def boot_epoch(guest: Guest) -> float:
    clock = guest.run("date +%s.%N")
    return float(clock.stdout) - clock.time


class Served:
    """Starts them on a guest that was just reset."""

    def __init__(self, guest: Guest, application: Application, file_system: FileSystem) -> None:
        self.guest = guest
        self.application = application
        self.file_system = file_system
        self._boot_epoch = boot_epoch(guest)
        guest.write(CLIENT_LOG, "")
        with guest.fast_disks():
            file_system.prepare(guest)
            self.server = application.start(guest, file_system.folder)
            # Clients are neither protected nor batch work.
            scripts = {"client.service": application.client, "load.service": application.load}
            self.clients = [start_script(guest, name, script) for name, script in scripts.items() if script]
            guest.wait_until(lambda: "\n" in guest.read(CLIENT_LOG), 60, "the first transaction")

    def transactions(self) -> list[Transaction]:
        """All that have been due so far."""
        now = self.guest.now()
        return with_unfinished(parse_log(self.guest.read(CLIENT_LOG), self._boot_epoch), now)

    def wait_calm(self, seconds: float, timeout: float = 60) -> None:
        """Waits for that long a time, from now on, with no slow transaction."""

        def is_calm() -> bool:
            self.guest.sleep_until(self.guest.now() + 0.5)
            end = self.guest.now()
            return slow_percent(due_between(self.transactions(), end - seconds, end)) == 0

        self.guest.sleep_until(self.guest.now() + seconds - 0.5)
        self.guest.wait_until(is_calm, timeout, f"{self.application.title} to be calm for {seconds:g} s")
