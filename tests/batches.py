"""Seeds of generated models on one core, grouped into as few programs as that core can hold."""

import traceback
from contextlib import suppress
from functools import cache

from builder import CORES, Builder
from generated import random_sources

from spikec.targets.board_table import BOARDS
from spikec.targets.errors import FitError, ToolError

# Smaller models run on the ATmega328P, whose kernels read flash in another way.
UNO_STATE_BYTES, UNO_CONSTANT_BYTES = 900, 8000


class Batch:
    """Builds in `folder`."""

    def __init__(self, core, seeds, folder):
        self.core, self.seeds = core, seeds
        self.builder = cache(lambda board: Builder(board, folder / board.core))
        self.sources = cache(random_sources)

    def faults(self, level):
        """Each seed that goes wrong, and how, as soon as that is seen."""
        emitted = []
        for seed in self.seeds:
            try:
                self.sources(seed, CORES[self.core])
                emitted.append(seed)
            except Exception:  # a crash of the emitter is a finding too
                yield seed, traceback.format_exc(-3)
        for group in [[seed] for seed in emitted] if self.core == "avr" else [emitted]:
            try:
                yield from self._faults_of(group, level)
            except (FitError, ToolError) as error:
                yield from ((seed, str(error)) for seed in group)

    def _faults_of(self, seeds, level):
        if self.core == "avr" and level != "-O0" and self._is_small(*seeds):
            with suppress(FitError):
                return list(self._faults_on(BOARDS["uno"], seeds, level))
        return self._faults_on(CORES[self.core], seeds, level)

    def _is_small(self, seed):
        library = self.sources(seed, CORES["avr"]).library
        return library.state_bytes < UNO_STATE_BYTES and library.constant_bytes < UNO_CONSTANT_BYTES

    def _faults_on(self, board, seeds, level):
        models = {seed: self.sources(seed, board) for seed in seeds}
        named = {sources.name: seed for seed, sources in models.items()}
        for name, fault in self.builder(board).faults(models.values(), level):
            if fault:
                yield named[name], fault
