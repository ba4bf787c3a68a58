"""Runs each fuzzer briefly from a fixed seed; or, for ./dev fuzz, for RELIEFD_FUZZ_SECONDS from a new one."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

from harness.builds import build
from harness.cache import REPOSITORY

BRIEF_RUNS = {"config": 2000, "control": 2000, "kernel": 300, "ledger": 1000, "pattern": 20000, "record": 200}
SECONDS = os.environ.get("RELIEFD_FUZZ_SECONDS")
ACTIONS = Path(__file__).parent / "seeds/actions.ini"
UID = "0123abcd-0123-abcd-0123-0123456789ab"

SEEDS = {
    "config": [path.read_bytes() for path in [ACTIONS, *sorted(REPOSITORY.glob("config/roles/*.ini"))]],
    "control": [
        b'{"version": 1, "command": "pause", "for_usec": 1000000, "user": "ada"}\n',
        b'{"version": 1, "command": "release", "target": "job.service"}\n',
        b'{"version": 1, "command": "release", "target": "pod:shop/web-*"}\n',
    ],
    "kernel": [path.read_bytes() for path in sorted(Path(__file__).parent.glob("seeds/kernel*"))],
    "ledger": [
        *(path.read_bytes()[:8192] for path in sorted(REPOSITORY.glob("tests/unit/actions/ledgers/*"))),
        struct.pack(
            "=8sII48xIHHQQ2s8sIB6Q", b"reliefd", 2, 160, 0, 87, 1, 1, 0, b"/", b"cpu.max", 0, 2, 2, *[1] * 5
        ),
    ],
    "pattern": [
        b"a/**/[!0-9]?*.scope /a/b/c/de.scope",
        f"* /kubepods/burstable/pod{UID}/{'a' * 64}".encode(),
        f"docker-*.scope /system.slice/docker-{'a' * 64}.scope".encode(),
        f"* /nomad.slice/share.slice/{UID}.task.scope".encode(),
    ],
    "record": [
        path.read_bytes()[:48_000]
        for path in sorted(REPOSITORY.glob("tests/cli/records/*"))
        if path.suffix != ".json"
    ],
}


@pytest.fixture(scope="module")
def fuzzers():
    return build("fuzz", *(f"fuzz_{name}" for name in SEEDS)) / "tests/fuzz"


@pytest.mark.parametrize("name", SEEDS)
def test_no_input_breaks_it(fuzzers, tmp_path, name):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[name]):
        (corpus / str(number)).write_bytes(seed)
    length = [f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", f"-runs={BRIEF_RUNS[name]}"]

    result = subprocess.run(
        [fuzzers / f"fuzz_{name}", *length, "-timeout=60", f"-artifact_prefix={fuzzers}/{name}-", corpus],
        cwd=tmp_path,
        env=os.environ | {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"},
        capture_output=True,
        text=True,
        errors="replace",
    )

    assert result.returncode == 0, result.stderr[-6000:]
    print(result.stderr.splitlines()[-1])
