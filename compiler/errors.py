"""The compiler's one error."""


class ModelError(ValueError):
    """A model, or a request about one, that cannot be used. The message names the cause."""
