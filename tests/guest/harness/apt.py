"""Downloads Debian's packages from the host's apt sources, as if nothing were installed."""

import platform
from pathlib import Path

from .cache import BuildError, run_tool


class Apt:
    def __init__(self, state: Path) -> None:
        if (
            platform.freedesktop_os_release().get("VERSION_CODENAME") != "bookworm"
            or platform.machine() != "x86_64"
        ):
            raise BuildError(
                "The guest runs this host's binaries, so it needs Debian 12 on amd64 (a container will do)."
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
        }
        self._options = [f"-o{key}={value}" for key, value in settings.items()]
        self.run("apt-get", "update")

    def run(self, program: str, *arguments: str) -> str:
        return run_tool(program, *self._options, *arguments, cwd=self._state / "archives")

    def switch_to_backports(self) -> None:
        """Those of the same mirror."""
        mirrors = self.run(
            "apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Codename: bookworm"
        )
        sources = self._state / "backports.list"
        sources.write_text("".join(f"deb {uri} bookworm-backports main\n" for uri in mirrors.split()[:1]))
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
