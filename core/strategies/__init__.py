"""The ways in which a model learns its next domain. Only this package knows their names."""

from ..errors import InputError
from .analytic import Analytic
from .base import Strategy

DEFAULT_STRATEGY = "analytic"
STRATEGIES: dict[str, type[Strategy]] = {"analytic": Analytic}


def strategy_named(name: str) -> type[Strategy]:
    if name not in STRATEGIES:
        raise InputError(f"There is no strategy '{name}'. Choose one of {', '.join(STRATEGIES)}.")
    return STRATEGIES[name]
