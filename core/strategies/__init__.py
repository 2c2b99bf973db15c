"""The ways in which a model learns its next domain. Only this package knows their names."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError
from . import cclnet, dilrs, scene_baselines, segment_baselines
from .analytic import Analytic
from .analytic_scenes import AnalyticScenes
from .base import Strategy

DEFAULT_STRATEGY = "analytic"
FROM_A_PLAN = "plan:"  # begins the name of a strategy in a researcher's own file

STRATEGIES: dict[str, dict[str, type[Strategy]]] = {
    "segment": {
        "analytic": Analytic,
        "dilrs": dilrs.Dilrs,
        "single-task": segment_baselines.SingleTask,
        "multi-task": segment_baselines.MultiTask,
        "finetune": segment_baselines.Finetune,
        "feature-extraction": segment_baselines.FeatureExtraction,
        "ewc": segment_baselines.Ewc,
        "lwf": segment_baselines.Lwf,
        "iltss": segment_baselines.Iltss,
    },
    "scene": {
        "analytic": AnalyticScenes,
        "cclnet": cclnet.Cclnet,
        "finetune": scene_baselines.Finetune,
        "ewc": scene_baselines.Ewc,
        "online-ewc": scene_baselines.OnlineEwc,
        "lwf": scene_baselines.Lwf,
        "si": scene_baselines.Si,
        "xdg": scene_baselines.Xdg,
    },
}
# What a model's own domains are compared under, unless the user chooses.
USUAL_CONTENDERS = {
    "segment": ("analytic", "dilrs", "finetune"),
    "scene": ("analytic", "cclnet", "finetune"),
}


def strategy_named(task: str, name: str) -> type[Strategy]:
    known = STRATEGIES[task]
    if name in known:
        return known[name]
    if name.startswith(FROM_A_PLAN):
        raise InputError(
            f"The strategy '{name}' lies in a file of a plan's, and a model never loads code. "
            "Use it through that plan."
        )
    raise InputError(
        f"There is no strategy '{name}' for the task {task}. Choose one of {', '.join(known)}."
    )


@contextmanager
def named_for_now(task: str, strategy: type[Strategy]) -> Iterator[str]:
    """Its name; a strategy that has none gets one until the block ends."""
    known = STRATEGIES[task]
    lent = FROM_A_PLAN + strategy.__name__
    name = next((name for name in known if known[name] is strategy), lent)
    known[name] = strategy
    try:
        yield name
    finally:
        known.pop(lent, None)
