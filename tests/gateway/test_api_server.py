"""The gateway against a real API server, with the chart's account."""

import pytest

from harness.cluster import NODE
from harness.servers import wait_until
from harness.stand_ins import scripted_server

OURS = "reliefd/pressure=reliefd:PreferNoSchedule"
ACTIONS = {
    "evict": {"type": "evict"},
    "taint": {"type": "taint", "key": "reliefd/pressure", "effect": "PreferNoSchedule"},
}


@pytest.fixture(scope="module", autouse=True)
def installed(cluster):
    cluster.install_chart()
    cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": NODE}})


@pytest.fixture
def settings(cluster, tmp_path):
    cluster.call("PATCH", f"/api/v1/nodes/{NODE}", {"spec": {"taints": []}})
    (tmp_path / "token").write_text(cluster.new_token())
    access = {"api": cluster.url, "token_file": f"{tmp_path}/token", "ca_file": str(cluster.certificate)}
    return {"actions": ACTIONS, "kubernetes": {"node": NODE, **access}}


def taint(link):
    link.hold({"taint": 0})
    return link.order("taint")


@pytest.mark.parametrize(
    "how", ["release", "daemon dies", "action is removed", "gateway is stopped", "both die"]
)
def test_taint_goes_however_the_hold_ends(cluster, link, program, settings, how):
    cluster.kubectl("taint", "node", NODE, "theirs=1:NoSchedule")
    link.start(program, **settings)
    assert taint(link) == ("done", "")
    assert cluster.taints() == ["theirs=1:NoSchedule", OURS]

    if how == "daemon dies":
        link.die()
    elif how == "gateway is stopped":
        link.process.terminate()
    elif how == "both die":
        link.process.kill()
        link.start(program, **settings)
    else:
        link.configure(**settings if how == "release" else {})
        link.hold({})

    wait_until(lambda: cluster.taints() == ["theirs=1:NoSchedule"], "our taint to go")


def test_taint_that_comes_between_our_read_and_our_write_is_kept(cluster, link, program, settings):
    statuses = []

    def forward(request):
        if "watch=1" in request.path:
            return 503, {}
        if request.method == "PATCH" and not statuses:
            cluster.kubectl("taint", "node", NODE, "theirs=1:NoSchedule")
        status, reply = cluster.request(
            request.method, request.path, request.body, request.authorization.split()[1]
        )
        statuses.extend([status] * (request.method == "PATCH"))
        return status, reply

    with scripted_server(forward, (cluster.certificate, cluster.key)) as (url, _):
        settings["kubernetes"]["api"] = url
        link.start(program, **settings)
        assert taint(link) == ("done", "")

    assert statuses == [409, 200] and cluster.taints() == ["theirs=1:NoSchedule", OURS]


def test_someone_elses_taint_with_our_key_stays_theirs(cluster, link, program, settings):
    cluster.kubectl("taint", "node", NODE, "reliefd/pressure=drill:PreferNoSchedule")
    link.start(program, **settings)

    assert taint(link) == ("done", "")
    link.process.terminate()

    assert link.process.wait(30) == 0 and cluster.taints() == ["reliefd/pressure=drill:PreferNoSchedule"]


def test_eviction_honours_a_budget(cluster, link, program, settings):
    uid = cluster.start_pod("guarded", {"app": "guarded"})
    budgets = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets"
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    cluster.call("POST", budgets, {"metadata": {"name": "one"}, "spec": spec})
    status = {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    cluster.call("PATCH", f"{budgets}/one/status", {"status": status})
    link.start(program, **settings)

    outcome, detail = link.order("evict", uid, pod="shop/guarded")
    assert outcome == "denied" and "budget one needs 1" in detail and not cluster.is_leaving("guarded")

    cluster.call("PATCH", f"{budgets}/one/status", {"status": {"currentHealthy": 2, "disruptionsAllowed": 1}})
    assert link.order("evict", uid, pod="shop/guarded") == ("done", "") and cluster.is_leaving("guarded")


@pytest.mark.parametrize("app, names, pending", [("twice", ["a", "b"], 0), ("overdrawn", ["c"], 2001)])
def test_every_refusal_for_a_budget_is_a_denial(cluster, link, program, settings, app, names, pending):
    uid = cluster.start_pod(app, {"app": app})
    budgets = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets"
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}
    disrupted = {f"pod{number}": "2030-01-01T00:00:00Z" for number in range(pending)}
    status = {"observedGeneration": 1, "disruptionsAllowed": 1, "disruptedPods": disrupted}
    for name in names:
        cluster.call("POST", budgets, {"metadata": {"name": name}, "spec": spec})
        cluster.call("PATCH", f"{budgets}/{name}/status", {"status": status})
    link.start(program, **settings)

    assert link.order("evict", uid, pod=f"shop/{app}")[0] == "denied" and not cluster.is_leaving(app)


def test_static_pod_is_not_asked_for(link, program, settings):
    link.start(program, **settings)

    assert link.order("evict", "5e" * 16, pod="kube-system/etcd") == ("unavailable", "it is a static pod")


def test_new_pod_of_the_same_name_is_not_evicted(cluster, link, program, settings):
    old_uid = cluster.start_pod("reborn")
    cluster.call("DELETE", "/api/v1/namespaces/shop/pods/reborn?gracePeriodSeconds=0")
    link.start(program, **settings)
    assert link.order("evict", old_uid, pod="shop/reborn") == ("gone", "the API server has no such pod")

    cluster.start_pod("reborn")

    assert link.order("evict", old_uid, pod="shop/reborn") == ("gone", "another pod has its name now")
    assert not cluster.is_leaving("reborn")


def test_token_may_rotate(cluster, link, program, settings, tmp_path):
    cluster.kubectl("--namespace=reliefd", "create", "secret", "generic", "anchor")
    old_token = cluster.new_token("--bound-object-kind=Secret", "--bound-object-name=anchor")
    (tmp_path / "token").write_text(old_token)
    link.start(program, **settings)
    assert link.order("taint") == ("done", "")
    cluster.kubectl("--namespace=reliefd", "delete", "secret", "anchor")
    wait_until(lambda: "401" in link.order("taint")[1], "the old token to be refused")

    (tmp_path / "token").write_text(cluster.new_token())

    assert taint(link) == ("done", "") and old_token not in link.log.read_text()


@pytest.mark.parametrize(
    "method, path",
    [
        ("GET", "/api/v1/secrets"),
        ("GET", "/api/v1/nodes"),
        ("DELETE", f"/api/v1/nodes/{NODE}"),
        ("DELETE", "/api/v1/namespaces/shop/pods/any"),
        ("POST", "/api/v1/namespaces/shop/pods"),
    ],
)
def test_account_can_do_no_more(cluster, method, path):
    assert cluster.request(method, path, token=cluster.new_token())[0] == 403


def test_describe_tells_why(cluster, link, program, settings):
    uid = cluster.start_pod("told")
    link.start(program, **settings)

    for action, result in (("throttle", "observed"), ("evict", "ok"), ("taint", "ok")):
        event = {"event": "action", "action": action, "result": result, "pod": "shop/told"}
        link.send(type="event", pod_uid=uid, explanation=f"Because of {action}.", event=event)

    wait_until(lambda: "Because of taint." in cluster.kubectl("describe", "node", NODE), "the node's event")
    described = cluster.kubectl("--namespace=shop", "describe", "pod", "told")
    assert "ReliefEvict" in described and "Because of evict." in described and "throttle" not in described


def wait_told(link, uid, **wanted):
    def is_told():
        reports = [report for report in link.reports if report.get("uid") == uid]
        return reports and reports[-1].items() >= wanted.items()

    wait_until(is_told, str(wanted))


def test_labels_and_priority_of_this_nodes_pods_are_told(cluster, link, program, settings):
    elsewhere = cluster.start_pod("elsewhere", {"reliefd/group": "batch"}, nodeName="node2")
    labelled = cluster.start_pod("labelled", {"reliefd/group": "batch"})
    link.start(program, **settings)
    wait_told(link, labelled, type="pod", group="batch", critical=False, priority=0)
    dns = cluster.start_pod("dns", priorityClassName="system-cluster-critical")
    wait_told(link, dns, group="", critical=True, priority=2_000_000_000)
    cluster.kubectl("create", "priorityclass", "spare", "--value=-10")
    wait_told(link, cluster.start_pod("spare", priorityClassName="spare"), critical=False, priority=-10)

    cluster.kubectl("--namespace=shop", "label", "pod", "labelled", "reliefd/group-")
    wait_told(link, labelled, group="")
    assert elsewhere not in str(link.reports)

    link.die()
    link.reports.clear()
    link.accept(**settings)
    wait_told(link, labelled, group="")


def test_restart_policy_and_end_are_told(cluster, link, program, settings):
    link.start(program, **settings)
    wait_told(link, once := cluster.start_pod("once", restartPolicy="Never"), restart="never")
    wait_told(link, cluster.start_pod("retried", restartPolicy="OnFailure"), restart="on-failure")
    wait_told(link, server := cluster.start_pod("server"), restart="always")

    cluster.call("PATCH", "/api/v1/namespaces/shop/pods/server/status", {"status": {"phase": "Pending"}})
    wait_told(link, server, restart="")

    cluster.call("PATCH", "/api/v1/namespaces/shop/pods/once/status", {"status": {"phase": "Succeeded"}})
    cluster.call("DELETE", "/api/v1/namespaces/shop/pods/server?gracePeriodSeconds=0")
    wait_told(link, once, gone=True)
    wait_told(link, server, gone=True)


def asking(*quantities, prefix="app"):
    """One that starts with a plus is a sidecar's."""
    return [
        {"name": f"{prefix}{number}", "image": "none", "resources": {"requests": {"memory": quantity}}}
        | ({"restartPolicy": "Always"} if quantity.startswith("+") else {})
        for number, quantity in enumerate(quantities)
    ]


REQUESTS = {
    "none": ({}, 0),
    "binary": ({"containers": asking("1.5Gi", "64Mi", "1Ki")}, (1600 << 20) + 1024),
    "decimal": ({"containers": asking("1G", "129e6", "5k", "7")}, 1_129_005_007),
    "fraction": ({"containers": asking("1500m")}, 2),
    "huge": ({"containers": asking("7Ei", "9E", "7Ei", "1e30")}, 1 << 61),
    "init": ({"containers": asking("10", "20"), "initContainers": asking("50", "40", prefix="init")}, 50),
    "sidecar": ({"containers": asking("30"), "initContainers": asking("31", "+5", prefix="init")}, 35),
    "sidecar-first": ({"containers": asking("30"), "initContainers": asking("+5", "31", prefix="init")}, 36),
    "pod-level": ({"containers": asking("10"), "resources": {"requests": {"memory": "1Mi"}}}, 1 << 20),
    "overhead": ({"containers": asking("10"), "runtimeClassName": "heavy"}, 1010),
    "overhead-alone": ({"runtimeClassName": "heavy"}, 0),
}


def test_memory_request_is_told(cluster, link, program, settings):
    heavy = {"metadata": {"name": "heavy"}, "handler": "heavy", "overhead": {"podFixed": {"memory": "1k"}}}
    cluster.call("POST", "/apis/node.k8s.io/v1/runtimeclasses", heavy)
    link.start(program, **settings)

    for name, (spec, request_bytes) in REQUESTS.items():
        wait_told(link, cluster.start_pod(name, **spec), request_bytes=request_bytes)
