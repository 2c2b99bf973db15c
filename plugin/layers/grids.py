"""Scene labels as layers: a styled grid of cells, or a table."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsRendererCategory,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QUrl

from ..bundled.landlore.results import PredictResult
from .maps import add_on_top

OPACITY = 0.55


def _as_text(field: str) -> str:
    """Map tips are HTML."""
    return f"""[% replace("{field}", array('&', '<'), array('&amp;', '&lt;')) %]"""


MAP_TIP = (
    f"<b>{_as_text('label')}</b> ({_as_text('domain')})<br>"
    f"""[% round(100 * "confidence") %]% sure; otherwise {_as_text("runner_up")}"""
)


def add_grid_layer(result: PredictResult, raster_name: str) -> None:
    layer = QgsVectorLayer(result["files"][0]["file"], f"{raster_name} scenes", "ogr")
    colours = {e["name"]: e["colour"] for legend in result["legends"].values() for e in legend}
    categories = []
    for name in sorted(layer.uniqueValues(layer.fields().indexOf("label"))):
        look = {"color": colours[name], "outline_color": "white", "outline_width": "0.1"}
        categories.append(QgsRendererCategory(name, QgsFillSymbol.createSimple(look), name))
    layer.setRenderer(QgsCategorizedSymbolRenderer("label", categories))
    layer.setOpacity(OPACITY)
    layer.setMapTipTemplate(MAP_TIP)
    add_on_top(layer)


def add_table_layer(result: PredictResult, folder_name: str) -> None:
    address = QUrl.fromLocalFile(str(Path(result["files"][0]["file"]).resolve()))
    source = bytes(address.toEncoded()).decode() + "?type=csv&geomType=none&encoding=UTF-8"
    add_on_top(QgsVectorLayer(source, f"{folder_name} labels", "delimitedtext"))
