"""shed, against Debian's HAProxy."""

import statistics

import pytest

from harness.gateway import start_gateway, wait_connected
from harness.shop import Shop, shop_config

pytestmark = [pytest.mark.slow, pytest.mark.boot(flavour="fleet")]


def test_traffic_moves_from_a_stalled_backend_and_returns(guest, reliefd):
    shop = Shop(guest)
    backup = shop.flood("a")
    shop.wait_bad(2)
    before = statistics.mean(shop.measure(3))

    reliefd.start(shop_config())
    start_gateway(guest)

    shop.wait_weights(10, 100)
    assert before < 70 < statistics.mean(shop.measure(4))
    backup.stop()
    shop.wait_weights(100, 100)
    reliefd.wait_event(event="resolved", rule="overload")
    weights = [
        entry.message.split(" to ")[1].split("%")[0]
        for entry in reliefd.events(action="shed", result=("ok", "calm"))
    ]
    assert weights == ["50", "25", "10", "25", "50", "100"]


def test_least_weight_keeps_the_shop_open_and_no_crash_leaves_it_drained(guest, reliefd):
    shop = Shop(guest)
    reliefd.start(shop_config())
    start_gateway(guest)
    backups = [shop.flood("a"), shop.flood("b")]

    shop.wait_weights(10, 10)
    for backend in shop.backends.values():
        backend.wait_progress()

    # Both die, and the trouble ends while they are away.
    guest.run("systemctl kill --signal STOP relief-gateway.service reliefd.service")
    for backup in backups:
        backup.stop()
    assert shop.weights() == (10, 10)
    since = guest.now()
    guest.run("systemctl kill --signal KILL relief-gateway.service reliefd.service")
    wait_connected(guest, since)
    shop.wait_weights(100, 100)
