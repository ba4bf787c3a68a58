"""The Helm chart, rendered, and installed in a real API server."""

import json
import subprocess

import pytest
import yaml

from harness.cache import BuildError, run_tool
from harness.chart import CHART, helm, rendered
from harness.disks import PRODUCT_BUILD

pytestmark = pytest.mark.usefixtures("micromamba")

RELIEFD = PRODUCT_BUILD / "daemon/reliefd"
EXTRAS = {
    name: {"enabled": True, "labels": {"release": "ours"}} for name in ("podMonitor", "alerts", "dashboard")
}


def merged_config(folder, **values):
    """What reliefd makes of the files that its pod would see."""
    objects = rendered(**values)
    volumes = objects["DaemonSet/reliefd"]["spec"]["template"]["spec"]["volumes"]
    (items,) = (volume["configMap"]["items"] for volume in volumes if "configMap" in volume)
    for item in items:
        (folder / item["path"]).parent.mkdir(exist_ok=True)
        (folder / item["path"]).write_text(objects["ConfigMap/reliefd"]["data"][item["key"]])
    result = subprocess.run(
        [RELIEFD, "--check", "--config", folder / "reliefd.ini"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("values", [{}, EXTRAS], ids=["defaults", "extras"])
def test_passes_lint(values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values)


def test_has_the_products_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())

    assert chart["version"] == chart["appVersion"] == run_tool(RELIEFD, "--version").split()[1]


@pytest.mark.parametrize(
    "values, named", [({"mode": "enforcing"}, "mode"), ({"podMonitor": {"enable": True}}, "enable")]
)
def test_mistaken_value_is_refused(values, named):
    with pytest.raises(BuildError, match=f"(?s)schema.*{named}"):
        rendered(**values)


def test_only_observes_by_default(tmp_path):
    assert "role = kubernetes\nmode = observe\n" in merged_config(tmp_path)
    assert "role = kubernetes\nmode = enforce\n" in merged_config(tmp_path, mode="enforce")


def test_config_is_read_last(tmp_path):
    merged = merged_config(tmp_path, config='; "quoted"\n[rule last-resort]\nsteps = kill\n')

    assert "steps = kill\n" in merged and "steps = evict, terminate, kill\n" not in merged
    assert "steps = evict, terminate, kill\n" in merged_config(tmp_path)


def test_extras_hold_the_tested_files():
    objects = rendered(**EXTRAS)
    (endpoint,) = objects["PodMonitor/reliefd"]["spec"]["podMetricsEndpoints"]
    dashboard = objects["ConfigMap/reliefd-dashboard"]["data"]["reliefd.json"]

    assert endpoint["honorLabels"]
    assert objects["PrometheusRule/reliefd"]["spec"] == yaml.safe_load(
        (CHART / "files/alerts.yml").read_text()
    )
    assert json.loads(dashboard) == json.loads((CHART / "files/dashboard.json").read_text())
    assert [
        objects[name]["metadata"]["labels"]["release"] for name in objects.keys() - rendered().keys()
    ] == ["ours"] * 3


def test_empty_list_of_scrapers_admits_nobody():
    assert rendered()["NetworkPolicy/reliefd"]["spec"]["ingress"][0]["from"]
    assert "ingress" not in rendered(networkPolicy={"from": []})["NetworkPolicy/reliefd"]["spec"]


def test_changed_configuration_restarts_the_pods(cluster):
    def generation_after(**values):
        cluster.install_chart(**values)
        return cluster.call("GET", "/apis/apps/v1/namespaces/reliefd/daemonsets/reliefd")["metadata"][
            "generation"
        ]

    assert generation_after() == generation_after(dashboard={"enabled": True}) == 1
    assert generation_after(mode="enforce") == 2
    assert generation_after(mode="enforce", config="[rule cpu]\nmode = off\n") == 3
    assert "system-node-critical" in cluster.kubectl("--namespace=reliefd", "get", "quota", "--output=json")
