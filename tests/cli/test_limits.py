"""Input past a limit gets a clear refusal, from a process with 64 MiB and 5 s of CPU time."""

import subprocess

import pytest

from harness.disks import PRODUCT_BUILD  # a sanitizer needs terabytes of addresses


def check(path):
    caps = ["prlimit", f"--as={64 << 20}", "--cpu=5"]
    argv = [*caps, PRODUCT_BUILD / "daemon/reliefd", "--check", "--config", path]
    return subprocess.run(argv, capture_output=True, text=True, timeout=120)


def numbered(line, count):
    return "".join(line.format(number) for number in range(count))


TOO_MUCH = {
    "size": ("; padding\n" * 10**7, "1 MiB"),
    "line": ("[group batch]\ncgroups = " + "a" * 10**6, "4096"),
    "rules": (numbered("[rule r{}]\nwatch = host\nwhen = io some 10%/1s\n", 20000), "at most 32"),
    "groups": (numbered("[group g{}]\ncgroups = a\n", 20000), "at most 32"),
    "actions": (numbered("[action a{}]\ntype = kill\n", 20000), "at most 64"),
    "patterns": ("[group batch]\n" + numbered("cgroups += {}\n", 50000), "at most 1024"),
    "mistakes": ("[daemon]\n" + numbered("k{} = 1\n", 80000), "more"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused(tmp_path, name):
    text, words = TOO_MUCH[name]
    (tmp_path / "reliefd.ini").write_text(text)

    result = check(tmp_path / "reliefd.ini")

    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr and len(result.stderr.splitlines()) <= 201


def test_endless_file_is_refused():
    result = check("/dev/zero")

    assert result.returncode == 1 and result.stderr.startswith("/dev/zero:")


def test_the_most_that_is_allowed_loads(tmp_path):
    patterns = numbered("cgroups += " + "**/*a" * 35 + "{}\n", 950)
    (tmp_path / "reliefd.ini").write_text(f"[group batch]\n{patterns}")

    result = check(tmp_path / "reliefd.ini")

    assert (result.returncode, result.stderr) == (0, "")
