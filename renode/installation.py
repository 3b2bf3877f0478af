"""Finding Renode, and installing conda-forge's build of it without conda."""

import asyncio
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from spikec.targets.errors import ToolError
from spikec.targets.tools import Tool, home, on_path

VERSION = "1.16.1"
_DOTNET_SETTINGS = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "true",
    "DOTNET_LTTNG": "0",
    # Renode's processor is native code. Optimising the rest while it runs costs more than it saves.
    "DOTNET_TieredPGO": "0",
    "DOTNET_TC_CallCounting": "0",
    "DOTNET_EnableWriteXorExecute": "0",
}


def _prefix() -> Path:
    return home() / f"renode-{VERSION}"


def _version(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


def _locate() -> Path | None:
    """An older Renode counts as none: the scripts in our platform files use names that it lacks."""
    if (_prefix() / "installed").exists():
        return _prefix() / "bin" / "renode"
    theirs = on_path("renode")
    if theirs is None:
        return None
    environment = os.environ | launcher_environment(theirs)
    probe = subprocess.run([theirs, "--version"], capture_output=True, text=True, env=environment)
    return theirs if _version(probe.stdout) >= _version(VERSION) else None


RENODE = Tool(
    "Renode", _locate, (), f"install Renode {VERSION} or later from renode.io, as `renode` on PATH"
)


def launcher_environment(launcher: Path) -> dict[str, str]:
    """What the launcher needs beyond the user's environment."""
    environment = dict(_DOTNET_SETTINGS)
    prefix = launcher.resolve().parent.parent
    if (prefix / "libexec" / "renode-cli").is_dir():
        environment |= {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib" / "dotnet")}
    return environment


def private_environment(launcher: Path, scratch: str) -> dict[str, str]:
    """The whole environment of a Renode that keeps its settings and leftovers in `scratch`."""
    private = {"XDG_CONFIG_HOME": scratch, "TMPDIR": scratch}
    return os.environ | launcher_environment(launcher) | private


def install_renode() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise ToolError(f"Renode is missing; {RENODE.elsewhere}")
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "renode.lock"):
        try:
            asyncio.run(_install())
        except Exception as error:  # rattler's errors share no base class
            cause = " ".join(str(error).split())
            raise ToolError(f"cannot install Renode ({cause}); {RENODE.elsewhere}") from error
        (_prefix() / "installed").touch()


async def _install() -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        [f"renode-cli=={VERSION}"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, _prefix(), show_progress=sys.stderr.isatty())
