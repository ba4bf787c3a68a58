"""relief-gateway in the guest."""

from .guest import Guest
from .reliefd import Reliefd


def start_gateway(guest: Guest) -> None:
    """Returns once it has connected to reliefd, which must be running."""
    since = guest.now()
    guest.run("systemctl start relief-gateway.service")
    wait_connected(guest, since)


def wait_connected(guest: Guest, since: float) -> None:
    guest.wait_until(
        lambda: any(
            entry.time >= since and "gateway has connected" in entry.message
            for entry in Reliefd(guest).journal()
        ),
        60,
        "the gateway to connect",
    )
