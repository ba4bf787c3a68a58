"""The overload incident of docs/gateway.md: two backends behind HAProxy, each on a slow disk of its own."""

from .examples import examples
from .guest import SPARE_DISK, Guest
from .unit import Unit
from .web import Health

ADDRESSES = {"a": "10.0.0.1", "b": "10.0.0.2"}
FILES = {"a": "/slow/flood.data", "b": SPARE_DISK}
STATISTICS_SOCKET = "/run/haproxy.socket"


def shop_config() -> str:
    """The one guest stands for both backends' hosts, so b gets a copy of a's sections."""
    config = examples("gateway.md", "ini")[2]
    copy = config[config.index("[action shed]") :].replace(ADDRESSES["a"], ADDRESSES["b"])
    copy = copy.replace("shed]", "shed-b]\ntype = shed").replace("steps = shed", "steps = shed-b")
    return config + copy.replace("overload]", "overload-b]").replace("web.service", "web-b.service")


class Shop(Health):
    """Returns once its customers are served on time."""

    def __init__(self, guest: Guest) -> None:
        self.backends = {}
        for name, unit in (("a", "web.service"), ("b", "web-b.service")):
            guest.run(f"ip address replace {ADDRESSES[name]}/32 dev lo")
            self.backends[name] = guest.start_unit(
                unit, ["backend", "--address", ADDRESSES[name], "--file", FILES[name]]
            )
        (config,) = examples("gateway.md", "haproxy")
        guest.write(
            "/run/haproxy.cfg", f"global\n    stats socket {STATISTICS_SOCKET}\n    maxconn 200\n{config}"
        )
        guest.start_unit("balancer.service", ["haproxy", "-f", "/run/haproxy.cfg"])
        super().__init__(guest, guest.start_unit("shoppers.service", ["shoppers"]))
        self.wait_healthy(2)

    def flood(self, name: str) -> Unit:
        """With work that reliefd may not touch."""
        return self.guest.start_unit(f"backup-{name}.service", ["flood", "--file", FILES[name]])

    def weights(self) -> tuple[int, ...]:
        reply = self.guest.run(
            f"echo 'get weight shop/a; get weight shop/b' | socat - {STATISTICS_SOCKET}"
        ).stdout
        return tuple(int(line.split()[0]) for line in reply.splitlines() if line)

    def wait_weights(self, *weights: int) -> None:
        self.guest.wait_until(lambda: self.weights() == weights, 90, f"the weights {weights}")

    def measure(self, seconds: int) -> list[int]:
        """The percentage on time in each of the next seconds."""
        since = self.guest.now()
        self.guest.wait_until(
            lambda: len(self.seconds(since)) > seconds, seconds + 60, "the shoppers' reports"
        )
        return [second.on_time_percent for second in self.seconds(since)[1 : seconds + 1]]
