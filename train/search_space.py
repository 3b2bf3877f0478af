"""The designs that a search may try: each setting ranges about the default for the data."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from spikec.compiler.check import MAX_FACTOR
from spikec.training.design import Design
from spikec.training.streams import StreamDesign

AnyDesign = Design | StreamDesign
Settings = Mapping[str, Any]


def _neurons(usual: int) -> IntDistribution:
    return IntDistribution(4, max(2 * usual, 32), step=4)


def _about(usual: float, times: float) -> FloatDistribution:
    return FloatDistribution(usual / times, usual * times, log=True)


def _common(encoders: int, hidden: int, usual: Settings) -> dict[str, BaseDistribution]:
    return {
        "encoders": _neurons(encoders),
        "hidden": CategoricalDistribution(sorted({0, 8, 16, 32, hidden, 2 * hidden})),
        "learning_rate": _about(usual["learning_rate"], 3),
        "weight_decay": _about(usual["weight_decay"], 5),
        "activity_cost": FloatDistribution(0, max(usual["activity_cost"], 0.2)),
    }


def settings_of(design: AnyDesign) -> dict[str, Any]:
    fields = asdict(design)
    return {**fields, **fields.get("schedule", {})}


def ranges(usual: AnyDesign) -> dict[str, BaseDistribution]:
    common = _common(usual.encoders, usual.hidden, settings_of(usual))
    if isinstance(usual, StreamDesign):
        return {
            "steps": IntDistribution(6, 32, log=True),
            **common,
            "jitter": _about(usual.jitter, 2),
        }
    factors = max(usual.factor // 4, 2), min(3 * usual.factor, MAX_FACTOR)
    return {
        "factor": IntDistribution(*factors, log=True),
        "motion": CategoricalDistribution([False, True]),
        "history": IntDistribution(0, max(usual.history, 2)),
        "bins": IntDistribution(1, max(usual.bins, 16), log=True),
        **common,
        "mixup": FloatDistribution(0, max(usual.schedule.mixup, 0.4)),
    }


def suggested(trial: Trial, space: Mapping[str, BaseDistribution]) -> Settings:
    for key, each in space.items():
        match each:
            case IntDistribution():
                trial.suggest_int(key, each.low, each.high, step=each.step, log=each.log)
            case FloatDistribution():
                trial.suggest_float(key, each.low, each.high, log=each.log)
            case CategoricalDistribution():
                trial.suggest_categorical(key, each.choices)
    return trial.params


def with_settings(usual: AnyDesign, settings: Settings) -> AnyDesign:
    own = {key: value for key, value in settings.items() if hasattr(usual, key)}
    if isinstance(usual, Design):
        rest = {key: value for key, value in settings.items() if key not in own}
        own["schedule"] = replace(usual.schedule, **rest)
    return replace(usual, **own)
