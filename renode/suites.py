"""Running Robot Framework suites with Renode's own `renode-test`."""

import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path

from spikec.renode.installation import RENODE, launcher_environment, private_environment
from spikec.targets.errors import ToolError
from spikec.targets.tools import on_path

_OUTPUT = "robot_output.xml"


def _renode_test(launcher: Path) -> list[str | Path]:
    environment = launcher_environment(launcher)
    if "CONDA_PREFIX" not in environment:
        if not (runner := on_path("renode-test")):
            raise ToolError("renode-test is missing; put the one that came with Renode on PATH")
        return [runner]
    # conda-forge's wrapper has a wrong path in it, so this calls the program behind it.
    prefix = Path(environment["CONDA_PREFIX"])
    runner = next(prefix.glob("etc/conda/test-files/renode-cli/*/test-bundle/**/run_tests.py"))
    server: list[str | Path] = [
        "--robot-framework-remote-server-full-directory",
        prefix / "libexec" / "renode-cli",
    ]
    return [sys.executable, runner, "--net", *server, "--css-file", runner.with_name("robot.css")]


def run_suites(suites: Sequence[Path], results: Path) -> Path:
    """Shows the runner's output on stderr, and returns Robot's own results file."""
    launcher = RENODE.require()
    if find_spec("robot") is None:
        raise ToolError("Robot Framework is missing; install spikec with its `robot` extra")
    rounds = _rounds(suites)
    if len(rounds) <= 1:
        return _run(launcher, suites, results)
    from robot import rebot

    (results / _OUTPUT).unlink(missing_ok=True)
    outputs = [_run(launcher, each, results / f"round{n}") for n, each in enumerate(rounds, 1)]
    rebot(*outputs, name="Test Suite", outputdir=results, output=_OUTPUT, stdout=sys.__stderr__)
    return results / _OUTPUT


def _rounds(suites: Sequence[Path]) -> list[list[Path]]:
    """Of suites with one file name, as all projects' have, renode-test reports only the last."""
    namesakes = defaultdict(list)
    for suite in suites:
        namesakes[suite.stem.casefold()].append(suite)
    return [list(filter(None, each)) for each in zip_longest(*namesakes.values())]


def _run(launcher: Path, suites: Sequence[Path], results: Path) -> Path:
    command = [*_renode_test(launcher), "--results-dir", results.absolute()]
    output = results / _OUTPUT
    output.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="spikec-renode-") as scratch:
        environment = private_environment(launcher, scratch)
        folders = (
            environment.get("DOTNET_ROOT"),
            str(Path(sys.executable).parent),
            os.getenv("PATH"),
        )
        environment["PATH"] = os.pathsep.join(filter(None, folders))
        with subprocess.Popen(
            [*command, *(suite.absolute() for suite in suites)],
            cwd=scratch,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            start_new_session=True,
        ) as runner:
            try:
                runner.wait()
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(runner.pid, signal.SIGKILL)  # with the Renode that it started
    if not output.exists():
        raise ToolError("renode-test ran no suite; its output is above")
    return output
