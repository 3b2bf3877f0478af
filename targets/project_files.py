"""The files of a PlatformIO project, in memory."""

from dataclasses import dataclass
from importlib import resources
from typing import Any

from spikec.compiler import model_file
from spikec.compiler.ir import Recogniser
from spikec.compiler.model import Model
from spikec.compiler.rendering import templates
from spikec.targets.board_table import FLASH_START, Board
from spikec.targets.library import Library
from spikec.targets.link import identity
from spikec.targets.sensors import SENSOR_HEADER, Sensor

TEST_FIRMWARE = "test_firmware"
MODEL_COPY = f"{TEST_FIRMWARE}/model.onnx"
BOARD_LIBRARY = "lib/spikec_board"
GITIGNORE = b".pio/\n/firmware/\n"


@dataclass(frozen=True)
class ProjectFiles:
    """`generated` is replaced by each compile; `starters` become the user's. Keys are paths.

    `borrowed` are files of the user's that the example application needs to build.
    """

    generated: dict[str, bytes]
    starters: dict[str, bytes]
    borrowed: dict[str, bytes]


@dataclass(frozen=True)
class Sources:
    """All that the templates of a project or an export draw on."""

    model: Model
    library: Library
    board: Board
    name: str
    named_store: str | None = None  # the user's --store
    named_packed: bool | None = None  # and --packed or --no-packed
    sensor: Sensor | None = None

    @property
    def program_flash_bytes(self) -> int | None:
        """The board's flash, up to a store that lies in it."""
        store, whole = self.library.store, self.board.flash_bytes
        if store and whole and self.board.storage.shares_flash:
            return min(store.start - FLASH_START, whole)
        return whole

    def render(self, template: str, **context: Any) -> bytes:
        # Room for at least one request, and for many where RAM is plentiful.
        roomy = min((self.board.ram_bytes or 1 << 20) // 32, 2048)
        environment = templates("spikec.targets")
        environment.globals |= vars(self) | self.library.context
        environment.globals |= {
            "NAME": self.name.upper(),
            "store": self.library.store,
            "program_flash_bytes": self.program_flash_bytes,
            "identity": identity(self.model, self.board, self.library.learning),
            "frame_capacity": max(self.library.largest_payload, roomy),
        }
        return environment.get_template(f"{template}.j2").render(context).encode()

    def application(self, arduino: bool) -> bytes:
        is_stream = isinstance(self.model.integers.nodes[-1], Recogniser)
        kind = "stream" if is_stream else self.library.kind
        return self.render(f"application_{kind}", arduino=arduino)


def board_support(board: Board) -> dict[str, bytes]:
    firmware = resources.files("spikec.targets") / "firmware"
    files = [file for folder in board.support for file in (firmware / folder).iterdir()]
    files += [firmware / "spikec_board.h", resources.files("spikec.runtime_c") / "spk_storage.h"]
    return {file.name: file.read_bytes() for file in files}


def project_files(sources: Sources) -> ProjectFiles:
    board, library, render = sources.board, sources.library, sources.render
    test = resources.files("spikec.targets") / "firmware" / "test"
    generated = {
        **{f"lib/{sources.name}/{file}": text.encode() for file, text in library.files.items()},
        **{f"{BOARD_LIBRARY}/{file}": text for file, text in board_support(board).items()},
        **{
            f"{TEST_FIRMWARE}/src/{file}": (test / file).read_bytes()
            for file in ("link.h", "link.c", *library.servers)
        },
        f"{TEST_FIRMWARE}/src/model_under_test.h": render("model_under_test.h"),
        f"{TEST_FIRMWARE}/platformio.ini": render("platformio.ini", is_test=True),
        MODEL_COPY: model_file.serialise(sources.model),
    }
    if board.platform == "ststm32":
        generated[f"{BOARD_LIBRARY}/memory.ld"] = render("memory.ld")
        generated[f"{TEST_FIRMWARE}/firmware.robot"] = render("firmware.robot")
    arduino = board.platform == "atmelavr"
    starters = {
        ".gitignore": GITIGNORE,
        "platformio.ini": render("platformio.ini", is_test=False),
        "src/main.cpp" if arduino else "src/main.c": sources.application(arduino),
    }
    borrowed = {SENSOR_HEADER: sources.sensor.header} if sources.sensor else {}
    return ProjectFiles(generated, starters, borrowed)
