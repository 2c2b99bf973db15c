"""Landlore's QGIS plugin. `scripts/package.py` puts the engine's source in `bundled/`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qgis.gui import QgisInterface

    from .plugin import LandlorePlugin


def classFactory(iface: QgisInterface) -> LandlorePlugin:
    from .plugin import LandlorePlugin

    return LandlorePlugin(iface)
