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


def scrape(guest: Guest) -> str:
    """Of "metrics = 127.0.0.1:9750"."""
    script = r"exec 3<> /dev/tcp/127.0.0.1/9750 && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3"
    return guest.run(["bash", "-c", script]).stdout
