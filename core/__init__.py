"""Land cover mapping that learns one domain after another."""

from typing import TYPE_CHECKING, Any

from .errors import InputError, LandloreWarning

if TYPE_CHECKING:
    from .model import Model, compare, describe, list_strategies

__all__ = ["InputError", "LandloreWarning", "Model", "compare", "describe", "list_strategies"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The plugin imports this package inside QGIS, which lacks the engine's dependencies.
    if name in __all__:
        from . import model

        return getattr(model, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
