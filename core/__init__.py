"""Land cover mapping that learns one domain after another."""

from typing import TYPE_CHECKING, Any

from .errors import InputError, LandloreWarning

if TYPE_CHECKING:
    from .model import Model

__all__ = ["InputError", "LandloreWarning", "Model"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The plugin imports this package inside QGIS, which lacks the engine's dependencies.
    if name == "Model":
        from .model import Model

        return Model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
