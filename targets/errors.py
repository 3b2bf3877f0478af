"""What can go wrong between a model and a running device."""


class ToolError(RuntimeError):
    """A compiler, emulator or device is missing or has failed."""


class FitError(RuntimeError):
    """The model needs more flash or RAM than the board has."""


class ProjectError(ValueError):
    """A board, or a project folder, that cannot be used."""
