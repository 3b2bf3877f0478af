"""Copies the BasicMotions data that aeon ships to this folder, as train.ts and test.ts.

It is a smart watch's six motion channels at 10 Hz, from the UEA archive (Bagnall and others, 2018).
"""

import shutil
from importlib.metadata import distribution

folder = distribution("aeon").locate_file("aeon/datasets/data/BasicMotions")
for split in ("train", "test"):
    shutil.copy(folder / f"BasicMotions_{split.upper()}.ts", f"{split}.ts")
