"""In CI, a test that cannot run does not pass for one that did."""

import os
import subprocess
import sys

from test_check import TOP


def test_missing_micromamba_fails_and_is_named(tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-x", "tests/gateway/test_api_server.py"],
        cwd=TOP,
        env=os.environ | {"CI": "true", "PATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert result.returncode == 1 and "micromamba is not on the PATH" in result.stdout
