import os
from contextlib import ExitStack

import pytest

from harness.cache import REPOSITORY
from harness.stand_ins import Link


@pytest.fixture
def program():
    return REPOSITORY / os.environ.get("RELIEFD_BUILD_DIR", "build/sanitize") / "tools/gateway/relief-gateway"


@pytest.fixture
def link(tmp_path):
    with ExitStack() as stack:
        link = Link(tmp_path, stack)
        yield link
        log = link.log.read_text()
        print(log)
        assert "Sanitizer" not in log and "runtime error" not in log
