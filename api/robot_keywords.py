"""Robot Framework keywords about a compiled project, for suites that `spikec robot` runs."""

from pathlib import Path

from spikec.commands.regression import DeviceUnderTest
from spikec.commands.verifying import Rig
from spikec.renode.keywords import SerialKeywords, robot_device
from spikec.targets.project import Project


class ProjectKeywords(SerialKeywords):
    _project: DeviceUnderTest

    def open_project(self, folder: Path, firmware: Path | None = None) -> None:
        """`firmware` is one's own build of the test firmware."""
        self._project = DeviceUnderTest(Rig(Project.open(folder), None, firmware, robot_device))

    def firmware_should_match_the_reference(self, data: Path | None = None) -> None:
        self._project.assert_matches_reference(data)

    def firmware_should_match_golden_vectors(self, vectors: Path) -> None:
        self._project.assert_matches_golden(vectors)

    def firmware_should_stay_within(self, **budgets: float) -> None:
        self._project.assert_within(**budgets)
