"""Regression tests for a model, beside which lie motion.onnx and motion.golden."""

from pathlib import Path

import pytest

GOLDEN = Path(__file__).with_name("motion.golden")
MOST_COST = {"uno": 700_000, "nucleo_f411re": 100_000}


@pytest.mark.spikec("motion.onnx", boards=list(MOST_COST))
def test_the_firmware_is_unchanged_and_within_budget(spikec_device):
    spikec_device.assert_matches_golden(GOLDEN)
    spikec_device.assert_within(
        accuracy=0.95, cost_per_case=MOST_COST[spikec_device.board], flash=12_000, ram=800
    )
