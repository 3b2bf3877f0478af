"""`pull`: what a device has learned goes back into a model file."""

from pathlib import Path

from spikec.commands.arguments import Names, listed, model_path, require_positive
from spikec.commands.kinds import DOES_NOT_LEARN, kind_named
from spikec.commands.results import NewModel
from spikec.compiler import journal, model_file
from spikec.compiler.errors import ModelError
from spikec.compiler.kinds import is_network, kind_of
from spikec.compiler.model import Model
from spikec.targets.dumping import dumped
from spikec.targets.serial_port import BAUD, find_port, serial_device

_MAX_IMAGE_BYTES = 16 << 20


def pull(
    model: str | Path,
    output: str | Path,
    *,
    port: str | None = None,
    baud: int = BAUD,
    image: str | Path | None = None,
    classes: Names | None = None,
) -> NewModel:
    """From the example application on `port`, or from an `image` of the whole storage region.

    `model` is the file that was compiled. `classes` names those that the device added, in order.
    """
    require_positive(baud=baud)
    loaded, path = model_file.load(model), model_path(output)
    if is_network(loaded.integers):
        raise ModelError(f"{model}: {DOES_NOT_LEARN}")
    if path.exists() and path.samefile(model):
        raise ModelError(f"{path}: the device's store needs this file as it is; name another")
    if port is not None and image is not None:
        raise ModelError("name either the device's --port or an --image of its store")
    if image is None:
        with serial_device(port or find_port(), baud) as device:
            learned = dumped(device, loaded)
    else:
        learned = _stored(Path(image), loaded)
    kind = kind_named(kind_of(loaded.integers))
    merged = kind.with_learned(loaded, learned, listed(classes) or [])
    if merged.hash == loaded.hash:
        raise ModelError(
            "the device holds nothing new. An Arduino restarts when its port is opened, so it must "
            "`save` before a pull"
        )
    model_file.save(merged, path)
    return NewModel(path, merged.hash)


def _stored(image: Path, model: Model) -> bytes:
    with image.open("rb") as stream:
        try:
            return journal.latest(stream.read(_MAX_IMAGE_BYTES), model)
        except ModelError as error:
            raise ModelError(f"{image}: {error}") from error
