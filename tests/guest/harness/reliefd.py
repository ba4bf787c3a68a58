"""The daemon under test, seen through systemd, the journal and reliefctl."""

import json
from dataclasses import dataclass
from typing import Any

from .agent import Message
from .guest import Guest

CONFIG_PATH = "/etc/reliefd/reliefd.ini"

SHORT_CONFIG = """\
[daemon]
role = server
mode = enforce

[group protected]
cgroups += web.service, postgresql*.service

[group batch]
cgroups += batch.slice/*
allow = throttle, freeze, terminate, kill
"""


@dataclass(frozen=True)
class Entry:
    time: float
    fields: dict[str, str]  # the first value of each
    # A step on a set has several. Not always in the order sent: the journal puts first what it already held.
    targets: tuple[str, ...] = ()

    @classmethod
    def parse(cls, message: Message) -> "Entry":
        pairs = [field.split("=", 1) for field in message.text.split("\0") if "=" in field]
        targets = tuple(value for name, value in pairs if name == "RELIEF_TARGET")
        return cls(message.time, {name: value for name, value in reversed(pairs)}, targets)

    @property
    def message(self) -> str:
        return self.fields["MESSAGE"]

    def __getitem__(self, name: str) -> str:
        """entry["target"] is the field RELIEF_TARGET."""
        return self.fields[f"RELIEF_{name.upper()}"]

    def matches(self, **wanted: str | tuple[str, ...]) -> bool:
        """A tuple matches any of its values, and a target any member of a set."""
        return all(
            set(self._values(f"RELIEF_{name.upper()}")) & ({value} if isinstance(value, str) else set(value))
            for name, value in wanted.items()
        )

    def _values(self, field: str) -> tuple[str, ...]:
        if field == "RELIEF_TARGET":
            return self.targets
        return (self.fields[field],) if field in self.fields else ()

    def __repr__(self) -> str:
        names = (name for name in reversed(self.fields) if name.startswith("RELIEF_"))
        fields = " ".join(f"{name}={','.join(self._values(name))}" for name in names)
        return f"{self.message} [{fields}]" if fields else self.message


class Reliefd:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest

    def start(self, ini_text: str = SHORT_CONFIG) -> None:
        self.guest.write(CONFIG_PATH, ini_text)
        self.guest.run("systemctl start reliefd.service")

    def override(self, setting: str) -> None:
        """Changes the unit's [Service] section, until the guest is reset."""
        folder = "/run/systemd/system/reliefd.service.d"
        self.guest.run(["mkdir", "-p", folder])
        self.guest.write(f"{folder}/test.conf", f"[Service]\n{setting}\n")
        self.guest.run("systemctl daemon-reload")

    def reload(self, ini_text: str | None = None) -> None:
        """Raises CommandFailed if the daemon refuses the configuration."""
        if ini_text is not None:
            self.guest.write(CONFIG_PATH, ini_text)
        self.guest.run("systemctl reload reliefd.service")

    def stop(self) -> None:
        self.guest.run("systemctl stop reliefd.service")

    def pid(self) -> int:
        return int(self.guest.run("systemctl show --value --property=MainPID reliefd.service").stdout)

    def status(self) -> Any:
        return json.loads(self.guest.run("reliefctl status --json").stdout)

    def journal(self) -> list[Entry]:
        """Every entry by reliefd, and systemd's about it."""
        return [Entry.parse(message) for message in self.guest.news("journal")]

    def events(self, since: float = 0, **wanted: str | tuple[str, ...]) -> list[Entry]:
        """The decisions with these RELIEF_ fields, as in events(action=("freeze", "kill"))."""
        return [
            entry
            for entry in self.journal()
            if "RELIEF_EVENT" in entry.fields and entry.time >= since and entry.matches(**wanted)
        ]

    def wait_event(self, timeout: float = 90, since: float = 0, **wanted: str | tuple[str, ...]) -> Entry:
        """Returns the first such decision, past or future."""
        return self.guest.wait_until(
            lambda: self.events(since, **wanted), timeout, f"an event with {wanted}"
        )[0]
