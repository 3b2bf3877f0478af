"""emlearn's nearest neighbours and random forest in simavr, from raw readings to a class.

emlearn keeps its tables in RAM, so they run on a Mega, whose instructions take an Uno's cycles.
The neighbours get the fewest stored cases that reach our accuracy.
"""

import struct
from contextlib import chdir
from pathlib import Path

import emlearn
import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from spikec.compiler.c_text import initialiser
from spikec.compiler.ir import Array
from spikec.targets.board_table import BOARDS
from spikec.targets.footprint import image_size
from spikec.targets.pio import pio_run
from spikec.targets.project import write_tree
from spikec.targets.project_files import board_support
from spikec.targets.simavr import simavr_device

BOARD = BOARDS["megaatmega2560"]
PROGRAM = """
#include <math.h>
#include "spikec_board.h"
#include "peer.h"
static const float means[16] = {{{means}}}, gains[16] = {{{gains}}};
int main(void) {{
    board_init();
    for (;;) {{
        uint32_t readings[16], reply[2];
        int16_t features[16], label;
        for (unsigned at = 0; at < sizeof readings; at++) ((uint8_t *)readings)[at] = board_read();
        board_flush();
        board_timer_start();
        for (int at = 0; at < 16; at++) features[at] = {feature};
        const uint32_t preparing = board_timer_stop();
        board_timer_start();
        {predict};
        reply[0] = board_timer_stop() << 8 | label;
        reply[1] = preparing;
        for (unsigned at = 0; at < sizeof reply; at++) board_write(((uint8_t *)reply)[at]);
    }}
}}
"""


def neighbours(features: Array, y: Array, per_class: int) -> KNeighborsClassifier:
    """k-means centres of each class, which do far better than as many single cases."""
    classes = np.unique(y)
    groups = [features[y == each] for each in classes]
    centres = [
        KMeans(min(per_class, len(g)), n_init=1, random_state=0).fit(g).cluster_centers_
        for g in groups
    ]
    labels = np.repeat(classes, list(map(len, centres)))
    return KNeighborsClassifier(1).fit(np.concatenate(centres).astype(np.int16), labels)


def standardiser(x: Array) -> tuple[Array, Array]:
    logarithms = np.log(x.clip(min=1))
    return logarithms.mean(0), 256 / logarithms.std(0)


def standardised(x: Array, fitted_on: Array) -> Array:
    means, gains = standardiser(fitted_on)
    return ((np.log(x.clip(min=1)) - means) * gains).astype(np.int16)


def measured(
    folder: Path, header: str, x: Array, fit: Array, test: Array, **code: str
) -> tuple[Array, str]:
    means, gains = map(initialiser, standardiser(x[fit]))
    ini = f"[env:{BOARD.id}]\nplatform = atmelavr\nboard = {BOARD.id}\nframework = arduino\n"
    files = {
        **{f"lib/board/{name}": text for name, text in board_support(BOARD).items()},
        "platformio.ini": f"{ini}build_flags = -O2 -I{emlearn.includedir}\n".encode(),
        "src/peer.h": header.encode(),
        "src/main.c": PROGRAM.format(means=means, gains=gains, **code).encode(),
    }
    write_tree(folder, files)
    firmware, replies = pio_run(folder, BOARD), []
    with simavr_device(BOARD, firmware) as device:
        device.has_data(0.5)
        for readings in x[test].clip(min=1).astype("<u4"):
            device.write(readings.tobytes())
            replies.append(struct.unpack("<II", device.read(8, 10)))
    predicting, preparing = np.array(replies).T
    return predicting % 256, (
        f"{np.mean(preparing + (predicting >> 8)):,.0f} cycles, {preparing.mean():,.0f} for "
        "its features; {:,} B of flash and {:,} B of RAM in all".format(*image_size(firmware))
    )


def emlearn_on_avr(x: Array, y: Array, folds: list, target: float, scratch: Path) -> None:
    y = np.unique(y, return_inverse=True)[1]
    fit, test = folds[0]

    def validated(make) -> float:
        return np.mean(
            [
                make(standardised(x[a], x[a]), y[a]).score(standardised(x[b], x[a]), y[b])
                for a, b in folds
            ]
        )

    scores = {
        n: validated(lambda f, labels, n=n: neighbours(f, labels, n))
        for n in (2, 4, 6, 8, 12, 16, 24, 99)
    }
    size = next((n for n in scores if scores[n] >= target), max(scores, key=scores.get))
    print(
        f"ours {target:.3f}; neighbours by centres a class:",
        {n: round(float(s), 3) for n, s in scores.items()},
    )
    logarithm = "(int16_t)((log(readings[at]) - means[at]) * gains[at])"

    def forest(features: Array, labels: Array) -> RandomForestClassifier:
        return RandomForestClassifier(10, max_depth=8, random_state=0).fit(features, labels)

    nearest = neighbours(standardised(x[fit], x[fit]), y[fit], size)
    stored = nearest.n_samples_fit_
    predict_nearest = (
        f"static EmlNeighborsDistanceItem items[{stored}];"
        f"eml_neighbors_predict(&peer, features, 16, items, {stored}, &label)"
    )
    for title, estimator, predict in (
        (f"{stored} neighbours, {scores[size]:.3f}", nearest, predict_nearest),
        (
            f"forest, {validated(forest):.3f}",
            forest(standardised(x[fit], x[fit]), y[fit]),
            "label = peer_predict(features, 16)",
        ),
    ):
        with chdir(scratch):  # emlearn builds in the working folder
            header = emlearn.convert(estimator).save(name="peer")
        labels, costs = measured(
            scratch / title[:2], header, x, fit, test, feature=logarithm, predict=predict
        )
        print(f"emlearn {title}: {costs}; {np.mean(labels == y[test]):.3f} right on the device")
