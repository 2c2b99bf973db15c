"""The ways in which a model learns its next domain. Only this package knows their names."""

from ..errors import InputError
from .analytic import Analytic
from .analytic_scenes import AnalyticScenes
from .base import SceneStrategy, SegmentStrategy

DEFAULT_STRATEGY = "analytic"
SEGMENT: dict[str, type[SegmentStrategy]] = {"analytic": Analytic}
SCENE: dict[str, type[SceneStrategy]] = {"analytic": AnalyticScenes}


def strategy_named(task: str, name: str) -> type[SegmentStrategy] | type[SceneStrategy]:
    known = SCENE if task == "scene" else SEGMENT
    if name not in known:
        raise InputError(f"There is no strategy '{name}'. Choose one of {', '.join(known)}.")
    return known[name]
