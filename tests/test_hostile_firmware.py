"""What fuzzing found in the test firmware and the store loader, under the sanitizers."""

import pytest
from builder import CORES, SANITIZERS, Builder, link_from_menu, sources_of, write_sources
from circuits import random_case
from helpers import run
from matchers import random_matcher

from spikec.commands.devices import open_device
from spikec.targets import hmm_script, rank_script
from spikec.targets.calls import Call
from spikec.targets.device import LinkError
from spikec.targets.library import Options
from spikec.targets.project import write_tree
from spikec.targets.project_files import board_support

HOST = CORES["host"]


@pytest.mark.parametrize(
    ("model", "operations", "need_arguments"),
    [
        (random_matcher(1), rank_script.Operation, 7),
        (random_case(11, 0, 2)[0], hmm_script.Operation, 8),
    ],
    ids=["rank", "hmm"],
)
def test_a_call_that_lacks_its_arguments_is_refused(model, operations, need_arguments, tmp_path):
    builder, sources, refused = Builder(HOST, tmp_path), sources_of(model, Options(), HOST), 0
    with open_device(HOST, builder.program([sources], builder.objects(sources, "-O0"))) as device:
        link = link_from_menu(device, 0)
        for operation in operations:
            try:
                list(link.call([Call("", operation).encoded]))
            except LinkError:
                refused += len(device.read(4, 1)) == 4  # the refusal's CRC
    assert refused == need_arguments


FORGED_STORE = """
#include "model.h"
#include "spikec_board.h"
#include <string.h>
int main(void) {
    static model_state state;
    const spikec_storage storage = board_storage(0, 4096);
    const uint8_t bits[2] = {0x55, 0x03};
    for (int byte = 0; byte < 256; byte++) {
        model_init(&state);
        memset(&state.learned, byte, sizeof state.learned);
        state.learned.bias[0] ^= INT32_MIN;
        if (model_save(&state, &storage) || model_load(&state, &storage)) return 1;
        model_set_learning(&state, true);
        for (int step = 0; step < 9; step++) {
            model_step_bits(&state, bits);
            if (model_confidence(&state) < 33 || model_surprise(&state) > 1L << 29) return 2;
        }
    }
}
"""


def test_an_hmm_runs_on_whatever_a_sound_record_holds(tmp_path):
    write_sources(sources_of(random_case(11, 0, 3)[0], Options(), HOST), tmp_path)
    write_tree(tmp_path, board_support(HOST) | {"main.c": FORGED_STORE.encode()})
    run("gcc", *SANITIZERS, "main.c", "model.c", "storage.c", "-o", "forged", cwd=tmp_path)
    run(tmp_path / "forged")
