"""The files of a PlatformIO project, in memory."""

from dataclasses import dataclass
from importlib import resources

from spikec.compiler import ir, model_file
from spikec.compiler.emit import emit
from spikec.compiler.model import Model
from spikec.compiler.rendering import templates
from spikec.targets.board_table import Board
from spikec.targets.link import short_hash

TEST_FIRMWARE = "test_firmware"
MODEL_COPY = f"{TEST_FIRMWARE}/model.onnx"
BOARD_LIBRARY = "lib/spikec_board"


@dataclass(frozen=True)
class ProjectFiles:
    """`generated` is replaced by each compile; `starters` become the user's. Keys are paths."""

    generated: dict[str, bytes]
    starters: dict[str, bytes]


def project_files(model: Model, board: Board, name: str) -> ProjectFiles:
    environment = templates("spikec.targets")
    takes_events = isinstance(model.integers.input, ir.SpikeInput)
    channels = model.integers.input.size
    environment.globals |= {
        "name": name,
        "NAME": name.upper(),
        "board": board,
        "channels": channels,
        "short_hash": short_hash(model),
        "takes_events": takes_events,
        "frame_capacity": _frame_capacity(board, channels, takes_events),
    }

    def render(template: str, **context: bool) -> bytes:
        return environment.get_template(f"{template}.j2").render(context).encode()

    firmware = resources.files("spikec.targets") / "firmware"
    support = [firmware / "spikec_board.h", *(firmware / board.support).iterdir()]
    generated = {
        **{f"lib/{name}/{file}": text.encode() for file, text in emit(model, name).items()},
        **{f"{BOARD_LIBRARY}/{file.name}": file.read_bytes() for file in support},
        f"{TEST_FIRMWARE}/platformio.ini": render("platformio.ini", is_test=True),
        f"{TEST_FIRMWARE}/src/link.c": (firmware / "link.c").read_bytes(),
        f"{TEST_FIRMWARE}/src/model_under_test.h": render("model_under_test.h"),
        MODEL_COPY: model_file.serialise(model),
    }
    if board.platform == "ststm32":
        generated[f"{BOARD_LIBRARY}/memory.ld"] = render("memory.ld")
    starters = {
        ".gitignore": b".pio/\n/firmware/\n",
        "platformio.ini": render("platformio.ini", is_test=False),
        "src/main.cpp" if board.platform == "atmelavr" else "src/main.c": render("main"),
    }
    return ProjectFiles(generated, starters)


def _frame_capacity(board: Board, channels: int, takes_events: bool) -> int:
    """Room for at least one sample, and for many where RAM is plentiful."""
    sample_bytes = 2 + channels if takes_events and channels <= 256 else 2 + 2 * channels
    return max(sample_bytes, min((board.ram_bytes or 1 << 20) // 32, 2048))
