"""reliefctl as a user runs it."""

import json
from typing import Any

from .guest import Guest

TIMEOUT_SECONDS = 120


class Reliefctl:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest

    def text(self, arguments: str) -> str:
        """Any report for people must fit 80 columns and, when piped, be plain text."""
        output = self.guest.run(f"reliefctl {arguments}", TIMEOUT_SECONDS).stdout
        print(f"$ reliefctl {arguments}\n{output}")
        for line in output.splitlines():
            assert len(line) <= 80 and line.isascii() and line.isprintable(), f"a bad line: {line!r}"
        return output

    def words(self, arguments: str) -> str:
        """The report with its lines joined."""
        return " ".join(self.text(arguments).split())

    def json(self, arguments: str) -> Any:
        return json.loads(self.guest.run(f"reliefctl --json {arguments}", TIMEOUT_SECONDS).stdout)

    def refusal(self, arguments: str, user: str = "root") -> str:
        reply = self.guest.run(f"setpriv --reuid {user} reliefctl {arguments}", TIMEOUT_SECONDS, check=False)
        assert reply.status != 0, f"reliefctl {arguments} succeeded"
        return reply.stdout + reply.stderr

    def finding(self, wanted: str) -> Any:
        """Waits until "diagnose" makes this finding."""
        return self.guest.wait_until(
            lambda: [finding for finding in self.json("diagnose")["findings"] if finding["id"] == wanted],
            60,
            f"the finding {wanted}",
        )[0]
