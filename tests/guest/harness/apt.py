"""Downloads Debian's packages from the host's apt sources, as if nothing were installed."""

import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cache import BuildError, run_tool
from .systems import HOST_SUITE, SUPPORTED_HOST_SUITES

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class Apt:
    def __init__(self, state: Path, architecture: str = "amd64") -> None:
        if HOST_SUITE not in SUPPORTED_HOST_SUITES or platform.machine() != "x86_64":
            raise BuildError(
                "The guest runs this host's binaries: use Debian 12 or 13 on amd64 (a container will do)."
            )

        self._state = state
        (state / "archives/partial").mkdir(parents=True)
        (state / "lists/partial").mkdir(parents=True)
        (state / "status").touch()
        settings = {
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Dir::Cache::pkgcache": state / "pkgcache.bin",
            "Acquire::Languages": "none",
            "APT::Install-Recommends": "false",
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
        }
        self._options = [f"-o{key}={value}" for key, value in settings.items()]
        self.run("apt-get", "update")
        self._suite = HOST_SUITE
        targets = self.run("apt-get", "indextargets", "--format=$(LABEL):$(REPO_URI)", "Origin: Debian")
        self._mirrors = dict(line.split(":", 1) for line in targets.splitlines())

    def run(self, program: str, *arguments: str) -> str:
        return run_tool(program, *self._options, *arguments, cwd=self._state / "archives")

    def switch_to(self, suite: str) -> None:
        """On the host's mirrors. A release comes with its security updates."""
        if suite == self._suite:
            return
        self._suite = suite
        suites = {suite: self._mirrors["Debian"]}
        if "-" not in suite and "Debian-Security" in self._mirrors:
            suites[f"{suite}-security"] = self._mirrors["Debian-Security"]
        sources = self._state / "sources.list"
        sources.write_text(
            "".join(f"deb [signed-by={KEYRING}] {uri} {name} main\n" for name, uri in suites.items())
        )
        self._options += [f"-oDir::Etc::sourcelist={sources}", "-oDir::Etc::sourceparts=-"]
        self.run("apt-get", "update")

    def downloaded(self) -> list[Path]:
        """The largest first."""
        return sorted(self._state.glob("archives/*.deb"), key=lambda package: -package.stat().st_size)

    def unpack_alone(self, packages: list[str], folder: Path) -> None:
        """Without what they depend on."""
        self.run("apt-get", "download", *packages)
        for package in self.downloaded():
            run_tool("dpkg-deb", "--extract", package, folder)


def unpack(packages: list[Path], root: Path) -> None:
    """As a system with /usr merged, and without manuals."""
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")

    def unpack_one(package: Path) -> None:
        script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$2" "${@:3}"'
        excluded = [f"--exclude=./usr/share/{name}" for name in ("doc", "info", "locale", "man")]
        run_tool("bash", "-o", "pipefail", "-c", script, "bash", package, root, *excluded)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(unpack_one, packages))
