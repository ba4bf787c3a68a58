"""What the gateway costs, and what shedding gains. Each function returns plain figures."""

import re
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from harness.census import census, workload
from harness.disks import PRODUCT_BUILD
from harness.gateway import start_gateway
from harness.guest import Guest
from harness.machine import BootOptions
from harness.reliefd import Reliefd
from harness.servers import free_port, wait_until
from harness.shop import Shop, shop_config
from harness.stand_ins import Link

SHOP_HOST = BootOptions(flavour="fleet")
OVERLOAD_ROUNDS = 3
OVERLOAD_SECONDS = 20

SCRAPE_WORKLOADS = 1000
SCRAPES = 10


def measure_overload(guest: Guest) -> dict[str, list[float]]:
    """The percentage of requests on time while one of two backends is stalled, by turns."""
    shop, reliefd = Shop(guest), Reliefd(guest)
    percents: dict[str, list[float]] = {"without": [], "with": []}
    for state in list(percents) * OVERLOAD_ROUNDS:
        if state == "with":
            reliefd.start(shop_config())
            start_gateway(guest)
        shop.wait_healthy(2)
        backup = shop.flood("a")
        percents[state].append(sum(shop.measure(OVERLOAD_SECONDS)) / OVERLOAD_SECONDS)
        backup.stop()
        reliefd.stop()
        shop.wait_weights(100, 100)
        guest.run("systemctl stop relief-gateway.service")
    return percents


def measure_scrapes() -> dict[str, list[float]]:
    """On the host, where reliefd may not run: a stand-in hands the gateway a ready census."""
    port = free_port()

    def scrape() -> bytes:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30) as reply:
            return bytes(reply.read())

    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        link = Link(Path(folder), stack)
        link.census = census([workload(number) for number in range(SCRAPE_WORKLOADS)])
        link.start(PRODUCT_BUILD / "tools/gateway/relief-gateway", metrics=f"127.0.0.1:{port}")
        wait_until(lambda: b"relief_up 1" in scrape(), "the metrics")
        times_msec = []
        for _ in range(SCRAPES):
            time.sleep(1.1)  # or it would get the last page again
            start = time.monotonic()
            scrape()
            times_msec.append(1000 * (time.monotonic() - start))
        (peak_kib,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{link.process.pid}/status").read_text())
    return {"scrape_msec": times_msec, "peak_kib": [int(peak_kib)]}
