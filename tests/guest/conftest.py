"""Gives each test a clean guest. Tests with equal boot options run together and share a boot."""

import dataclasses
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from harness.cluster import Cluster
from harness.guest import Guest, SharedGuest
from harness.machine import BootOptions
from harness.node import Node, running_node
from harness.reliefctl import Reliefctl
from harness.reliefd import Reliefd
from harness.servers import free_port
from harness.systems import SYSTEMS

SECOND_SYSTEM = "6.12"


def boot_options(item: pytest.Item) -> BootOptions:
    marker = item.get_closest_marker("boot")
    options = BootOptions(**(marker.kwargs if marker else {}))
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return dataclasses.replace(options, system=parameters.get("system", options.system))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("boot")
    if "system" not in metafunc.fixturenames:
        return
    if marker and "system" in marker.kwargs:
        metafunc.parametrize("system", [marker.kwargs["system"]])
    else:
        first, *others = SYSTEMS
        metafunc.parametrize(
            "system", [first, *(pytest.param(name, marks=pytest.mark.other_system) for name in others)]
        )


@pytest.hookimpl(tryfirst=True)  # type: ignore[misc]
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Decided here, where the marks of single parameters are known too."""
    for item in list(items):
        if not item.get_closest_marker("other_system"):
            continue
        is_short = item.get_closest_marker("short")
        if "without_reliefd" in item.name or not (is_short or item.get_closest_marker("portable")):
            items.remove(item)
        elif not is_short or boot_options(item).system != SECOND_SYSTEM:
            item.add_marker(pytest.mark.soak)
    items.sort(key=boot_options)


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_makereport(item: pytest.Function) -> Generator[None, Any, None]:
    report = (yield).get_result()
    guest = item.funcargs.get("guest")
    if isinstance(node := item.funcargs.get("node"), Node):
        guest = node.guest
        if report.when == "call":
            report.sections += node.logs(report.failed)
    if not isinstance(guest, Guest):
        return
    # "pytest -rP" shows it for tests that pass, too.
    journal = (f"{entry.time:9.3f} {entry!r}" for entry in Reliefd(guest).journal())
    report.sections.append(("reliefd's journal", "\n".join(journal)))
    if report.failed:
        reports = (f"{message.time:9.3f} {message.text}" for message in guest.news("report")[-60:])
        report.sections += [
            ("guest console", guest.console_log()),
            ("workloads' last reports", "\n".join(reports)),
        ]


@pytest.fixture(scope="session")
def shared_guest() -> Iterator[SharedGuest]:
    shared = SharedGuest()
    yield shared
    shared.stop()


@pytest.fixture
def guest(request: pytest.FixtureRequest, shared_guest: SharedGuest, system: str) -> Guest:
    port = request.getfixturevalue("metrics_port") if "metrics_port" in request.fixturenames else 0
    return shared_guest.acquire(dataclasses.replace(boot_options(request.node), metrics_port=port))


@pytest.fixture(scope="module")
def booted_node(
    request: pytest.FixtureRequest, shared_guest: SharedGuest, cluster: Cluster
) -> Iterator[Node]:
    """A module's tests share it. The module's KUBELET adds to the kubelet's configuration."""
    shared_guest.stop()
    with running_node(cluster, request.module.KUBELET) as node:
        yield node


@pytest.fixture
def node(booted_node: Node) -> Node:
    """With no pods, and no reliefd."""
    booted_node.reset()
    return booted_node


@pytest.fixture
def metrics_port() -> int:
    """A test that asks for this gets a guest with that route."""
    return free_port()


@pytest.fixture
def reliefd(guest: Guest) -> Reliefd:
    """Installed, and not yet started."""
    return Reliefd(guest)


@pytest.fixture
def reliefctl(guest: Guest) -> Reliefctl:
    return Reliefctl(guest)
