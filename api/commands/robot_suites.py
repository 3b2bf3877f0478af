"""`robot`: Robot Framework suites, run by Renode's own `renode-test`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spikec.commands.reporting import Report
from spikec.renode.suites import run_suites
from spikec.targets.errors import ProjectError
from spikec.targets.project_files import TEST_FIRMWARE


@dataclass(frozen=True)
class SuiteResults(Report):
    passed: int
    failures: list[str]
    junit: Path

    @property
    def exit_status(self) -> int:
        return 1 if self.failures or not self.passed else 0

    def __str__(self) -> str:
        return "\n".join([*self.failures, f"{self.passed} passed, {len(self.failures)} failed"])


def robot(suites: str | Path | Sequence[str | Path], output: str | Path) -> SuiteResults:
    """A project's folder stands for its generated suite. `output` gets the logs and junit.xml."""
    given = [suites] if isinstance(suites, str | Path) else suites
    paths = [
        path / TEST_FIRMWARE / "firmware.robot" if path.is_dir() else path
        for path in map(Path, given)
    ]
    for missing in (path for path in paths if not path.is_file()):
        raise ProjectError(f"{missing}: there is no such suite; projects for STM32 boards have one")
    results = run_suites(paths, Path(output))
    # An optional extra, which `run_suites` has found to be installed.
    from robot.api import ExecutionResult, ResultWriter

    junit = Path(output, "junit.xml")
    ResultWriter(str(results)).write_results(xunit=str(junit), log=None, report=None)
    tests = list(ExecutionResult(str(results)).suite.all_tests)
    failures = [f"{test.name}: {test.message}" for test in tests if test.failed]
    return SuiteResults(sum(test.passed for test in tests), failures, junit)
