"""Fixtures for tests both on the host and in the guest."""

from collections.abc import Iterator

import pytest

from harness.cluster import Cluster, running_cluster, why_no_cluster


@pytest.fixture(scope="module")  # not longer: it would take CPU time from later guests
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    if reason := why_no_cluster():
        pytest.skip(reason)
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started
