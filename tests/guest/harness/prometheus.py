"""Debian's Prometheus. It is unpacked, since installing it would start a service on the host."""

import json
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .apt import Apt
from .cache import cached, progress
from .servers import free_port, running


def prometheus_program(name: str) -> Path:
    def build(folder: Path) -> None:
        with progress("Downloading Prometheus"):
            Apt(folder / "apt").unpack_alone(["prometheus"], folder)

    return cached("prometheus", ["prometheus"], build) / "usr/bin" / name


class Prometheus:
    def __init__(self) -> None:
        self.address = f"127.0.0.1:{free_port()}"

    def query(self, expression: str) -> Any:
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with urllib.request.urlopen(url, timeout=30) as reply:
            return json.load(reply)["data"]["result"]


@contextmanager
def running_prometheus(folder: Path, config: str) -> Iterator[Prometheus]:
    prometheus = Prometheus()
    (folder / "prometheus.yml").write_text(config)
    options = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    argv = [str(prometheus_program("prometheus")), *options, f"--web.listen-address={prometheus.address}"]
    with running(argv, folder / "prometheus.log"):
        yield prometheus
