"""Fixtures for tests both on the host and in the guest."""

import os
import shutil
from collections.abc import Iterator

import pytest

from harness.cluster import Cluster, running_cluster


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI, a test that skips itself fails, with its reason."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        if isinstance(report.longrepr, tuple):
            report.longrepr = f"No test may be skipped in CI. {report.longrepr[2]}"


@pytest.fixture(scope="session")
def micromamba() -> None:
    if not shutil.which("micromamba"):
        pytest.skip(
            "micromamba is not on the PATH, and is needed to get Kubernetes and helm from conda-forge"
        )


@pytest.fixture(scope="module")  # not longer: it would take CPU time from later guests
def cluster(micromamba: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started
