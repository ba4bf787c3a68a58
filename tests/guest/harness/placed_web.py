"""web, in a cgroup other than web.service."""

from collections.abc import Callable

from .guest import Guest
from .unit import Unit
from .web import Web


class PlacedWeb(Web):
    def __init__(self, guest: Guest, start: Callable[[], Unit]) -> None:
        self.guest = guest
        with guest.fast_disks():
            self.unit = start()
            guest.wait_until(self.unit.reports, 120, "web to read its file")
        self.wait_healthy(2)
