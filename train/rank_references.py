"""Choosing a matcher's prototypes. Each way takes a matcher that holds every training case."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

from spikec.compiler.ir import Array
from spikec.compiler.rank.nodes import Distance, RankMatcher
from spikec.compiler.rank.reference import distances_between

_RCE_PASSES = 10


def shares(wanted: Array, budget: int) -> Array:
    """Equal shares of the budget, none above what a class wants; the rest goes to the others."""
    given = np.zeros_like(wanted)
    for _ in range(min(budget, int(wanted.sum()))):
        open_classes = np.flatnonzero(given < wanted)
        given[open_classes[np.lexsort((-wanted[open_classes], given[open_classes]))[0]]] += 1
    return given


def _class_shares(cases: RankMatcher, budget: int) -> Array:
    distinct = [len(np.unique(cases.ranks[cases.owners == k], axis=0)) for k in range(cases.size)]
    return shares(np.array(distinct), budget)


def _with(
    cases: RankMatcher, ranks: list[Array], owners: list[int], fields: list[int]
) -> RankMatcher:
    order = np.argsort(owners, kind="stable")
    kept = [np.array(part, np.int64)[order] for part in (ranks, owners, fields)]
    return replace(cases, ranks=kept[0], owners=kept[1], fields=kept[2])


def _rank_probabilities(ranks: Array) -> Array:
    """Sensors x places: equation 3 of Vanarse and colleagues (2019)."""
    return np.asarray((ranks[:, :, None] == np.arange(ranks.shape[1])).mean(0))


def by_rank_score(cases: RankMatcher, budget: int, seed: int) -> RankMatcher:
    """One a class: the order with the highest summed probability."""
    owners = np.unique(cases.owners).tolist()
    scores = (_rank_probabilities(cases.ranks[cases.owners == owner]) for owner in owners)
    ranks = [linear_sum_assignment(score, maximize=True)[1] for score in scores]
    return _with(cases, ranks, owners, [cases.max_field] * len(owners))


def by_clusters(cases: RankMatcher, budget: int, seed: int) -> RankMatcher:
    """For each k-means cluster of a class, the order with the least expected distance."""
    places = np.arange(cases.sensors)
    apart = np.abs(places[:, None] - places)
    ranks, owners = [], []
    for owner, share in enumerate(_class_shares(cases, budget)):
        members = cases.ranks[cases.owners == owner]
        if share == 0:
            continue
        clusters = KMeans(share, n_init=1, random_state=seed).fit_predict(members)
        for cluster in np.unique(clusters):
            chances = _rank_probabilities(members[clusters == cluster])
            cost = chances @ apart if cases.distance is Distance.FOOTRULE else apart @ chances
            ranks.append(linear_sum_assignment(cost)[1])
            owners.append(owner)
    return _with(cases, ranks, owners, [cases.max_field] * len(owners))


def by_rce(cases: RankMatcher, budget: int, seed: int) -> RankMatcher:
    """The NeuroMem chip's rule, over the cases in a seeded order, until nothing changes."""
    room = _class_shares(cases, budget)
    chosen, fields = np.zeros(0, np.int64), np.zeros(0, np.int64)
    order = np.random.default_rng(seed).permutation(len(cases.ranks))
    for _ in range(_RCE_PASSES):
        before = fields.tolist()
        for case in order:
            owner = cases.owners[case]
            [distances] = distances_between(
                cases.distance, cases.ranks[[case]], cases.ranks[chosen]
            )
            rivals = cases.owners[chosen] != owner
            fields = np.where(rivals, np.minimum(fields, distances.clip(min=1)), fields)
            if room[owner] and not (distances < fields)[~rivals].any():
                room[owner] -= 1
                chosen = np.append(chosen, case)
                fields = np.append(fields, max(distances[rivals].min(initial=cases.max_field), 1))
        if fields.tolist() == before:
            break
    return _with(cases, list(cases.ranks[chosen]), cases.owners[chosen].tolist(), fields.tolist())


REFERENCES: dict[str, Callable[[RankMatcher, int, int], RankMatcher]] = {
    "clusters": by_clusters,
    "score": by_rank_score,
    "rce": by_rce,
}
