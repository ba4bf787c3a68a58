"""Debian's Prometheus scrapes the gateway during an incident, and answers every query in deploy/."""

import json
import uuid

import pytest
import yaml

from harness.cache import REPOSITORY
from harness.containers import start_named_pod
from harness.contest import SPINNERS
from harness.examples import examples
from harness.gateway import start_gateway
from harness.layouts import role_config
from harness.prometheus import running_prometheus
from harness.servers import wait_until

DEPLOY = REPOSITORY / "deploy"


def dashboard_queries():
    panels = json.loads((DEPLOY / "chart/files/dashboard.json").read_text())["panels"]
    queries = (target["expr"] for panel in panels for target in panel.get("targets", []))
    return [query.replace("$instance", ".*").replace("$__rate_interval", "1m") for query in queries]


@pytest.mark.slow
@pytest.mark.boot(flavour="fleet")
def test_every_query_is_answered(guest, reliefd, metrics_port, tmp_path):
    reliefd.start(role_config("kubernetes", examples("gateway.md", "ini")[3]))
    start_gateway(guest)
    config = examples("gateway.md", "yaml")[0].replace("node1:9750", f"127.0.0.1:{metrics_port}")

    with running_prometheus(tmp_path, "global: {scrape_interval: 2s}\n" + config) as prometheus:

        def answer(query):
            return wait_until(lambda: prometheus.query(query), f"an answer to {query}", 90)

        answer("relief_up == 1")
        web = start_named_pod(
            guest, "web-1", str(uuid.uuid4()), "guaranteed", "taskset --cpu-list 0 spin --threads 1".split()
        )
        start_named_pod(guest, "job", str(uuid.uuid4()), "besteffort", SPINNERS.split())

        for query in dashboard_queries():
            answer(f"({query}) > -Inf")  # which NaN is not
        assert (
            answer("relief_blamed")[0]["metric"].items()
            >= {"pod": "job", "container": "app", "cause": "cpu"}.items()
        )
        answer("relief_reaction_seconds_count == 1")

        (trigger,) = yaml.safe_load((DEPLOY / "keda/scaledobject.yaml").read_text())["spec"]["triggers"]
        (only,) = answer(trigger["metadata"]["query"])
        assert 0 < float(only["value"][1]) <= 1

        def kernels_total():
            return int(web.read("cpu.pressure").split("total=")[1].split()[0]) / 1e6

        earlier = kernels_total()
        (stall,) = answer(
            f'relief_stall_seconds_total{{cgroup="{web.cgroup}",resource="cpu",kind="some"}} >= {earlier}'
        )
        assert float(stall["value"][1]) <= kernels_total()

        # With its comparison turned round, each alert's expression has to find its series.
        (group,) = yaml.safe_load((DEPLOY / "chart/files/alerts.yml").read_text())["groups"]
        for rule in group["rules"]:
            prometheus.query(rule["expr"])
            answer(rule["expr"].replace("== ", ">= -").replace("> 0.2", "> 0").replace("> 0", ">= 0"))
        reliefd.stop()
        answer(group["rules"][0]["expr"])
