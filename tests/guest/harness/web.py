"""The protected service, and its health second by second."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .agent import USEC_PER_SEC
from .guest import Guest
from .unit import Unit

WEB_CGROUP = "/system.slice/web.service"
GOOD_PERCENT = 90


@dataclass(frozen=True)
class Second:
    end_time: float
    on_time_percent: int

    @property
    def bad(self) -> bool:
        return self.on_time_percent < GOOD_PERCENT


class Health:
    """Of a unit that reports its requests."""

    def __init__(self, guest: Guest, unit: Unit) -> None:
        self.guest = guest
        self.unit = unit

    def seconds(self, since: float = 0) -> list[Second]:
        """The seconds that ended after `since`."""
        seconds = (
            Second(values["end_usec"] / USEC_PER_SEC, 100 * values["on_time"] // values["requests"])
            for values in (report.values for report in self.unit.reports())
        )
        return [second for second in seconds if second.end_time > since]

    def bad_seconds(self, since: float = 0) -> int:
        return sum(second.bad for second in self.seconds(since))

    def wait_healthy(self, count: int, timeout: float = 90) -> None:
        """Waits for `count` good seconds in a row, from now on."""
        self._wait_streak(count, timeout, bad=False)

    def wait_bad(self, count: int, timeout: float = 90) -> None:
        """Waits for `count` bad seconds in a row, from now on."""
        self._wait_streak(count, timeout, bad=True)

    def stop(self) -> None:
        self.unit.stop()

    def _wait_streak(self, count: int, timeout: float, bad: bool) -> None:
        since = self.guest.now()
        self.guest.wait_until(
            lambda: [second.bad for second in self.seconds(since)[-count:]] == [bad] * count,
            timeout,
            f"{count} {'bad' if bad else 'good'} seconds of web in a row",
        )


class Web(Health):
    """Starts web.service, and returns once it has read its file and is healthy."""

    def __init__(
        self,
        guest: Guest,
        arguments: Sequence[str] = (),
        properties: Mapping[str, str] | None = None,
        slice: str = "system.slice",
    ) -> None:
        with guest.fast_disks():
            super().__init__(guest, guest.start_unit("web.service", ["web", *arguments], slice, properties))
            guest.wait_until(self.unit.reports, 120, "web to read its file")
        self.wait_healthy(2)
