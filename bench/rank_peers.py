"""emlearn's nearest neighbours and random forest in simavr, from raw readings to a class.

The neighbours get the fewest stored cases that reach our accuracy.
"""

from pathlib import Path

import numpy as np
from avr_peer import built, emlearn_header, run
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from spikec.compiler.c_text import initialiser
from spikec.compiler.ir import Array
from spikec.targets.footprint import image_size

PROGRAM = """
static const float means[16] = {{{means}}}, gains[16] = {{{gains}}};
static uint32_t readings[16];
static int16_t features[16];
static void prepare(void) {{ for (int at = 0; at < 16; at++) features[at] = {feature}; }}
static int predict(void) {{
    int16_t label;
    {predict};
    return label;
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
    firmware = built(folder, header + PROGRAM.format(means=means, gains=gains, **code))
    preparing, predicting, labels = run(firmware, map(bytes, x[test].clip(min=1).astype("<u4")))
    return labels, (
        f"{np.mean(preparing + predicting):,.0f} cycles, {preparing.mean():,.0f} for "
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
        header = emlearn_header(estimator, scratch)
        labels, costs = measured(
            scratch / title[:2], header, x, fit, test, feature=logarithm, predict=predict
        )
        print(f"emlearn {title}: {costs}; {np.mean(labels == y[test]):.3f} right on the device")
