"""Spiking neural networks on ordinary microcontrollers.

Names load on first use, so that importing spikec, or asking it for help, loads no PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spikec.commands.compiling import compile as compile
    from spikec.commands.demonstration import demo as demo
    from spikec.commands.environment import boards as boards
    from spikec.commands.environment import doctor as doctor
    from spikec.commands.environment import setup as setup
    from spikec.commands.evaluating import eval as eval
    from spikec.commands.flashing import flash as flash
    from spikec.commands.golden_vectors import golden as golden
    from spikec.commands.importing import from_torch as from_torch
    from spikec.commands.importing import import_nir as import_nir
    from spikec.commands.inspecting import inspect as inspect
    from spikec.commands.monitoring import monitor as monitor
    from spikec.commands.page.writing import report as report
    from spikec.commands.pulling import pull as pull
    from spikec.commands.recording import record as record
    from spikec.commands.robot_suites import robot as robot
    from spikec.commands.sensing import sensor as sensor
    from spikec.commands.training import train as train
    from spikec.commands.verifying import verify as verify
    from spikec.compiler.errors import ModelError as ModelError
    from spikec.datasets import DataError as DataError
    from spikec.targets.errors import FitError as FitError
    from spikec.targets.errors import ProjectError as ProjectError
    from spikec.targets.errors import ToolError as ToolError

_HOMES = {
    "boards": "commands.environment",
    "compile": "commands.compiling",
    "demo": "commands.demonstration",
    "doctor": "commands.environment",
    "eval": "commands.evaluating",
    "flash": "commands.flashing",
    "from_torch": "commands.importing",
    "golden": "commands.golden_vectors",
    "import_nir": "commands.importing",
    "inspect": "commands.inspecting",
    "monitor": "commands.monitoring",
    "pull": "commands.pulling",
    "record": "commands.recording",
    "report": "commands.page.writing",
    "robot": "commands.robot_suites",
    "sensor": "commands.sensing",
    "setup": "commands.environment",
    "train": "commands.training",
    "verify": "commands.verifying",
    "DataError": "datasets",
    "FitError": "targets.errors",
    "ModelError": "compiler.errors",
    "ProjectError": "targets.errors",
    "ToolError": "targets.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spikec' has no attribute {name!r}")
    return getattr(import_module(f"spikec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
