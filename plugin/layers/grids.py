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

from ..bundled.landlore.language import tr
from ..bundled.landlore.results import PredictResult
from .maps import add_on_top

OPACITY = 0.55


def _as_text(field: str) -> str:
    """Map tips are HTML."""
    return f"""[% replace("{field}", array('&', '<'), array('&amp;', '&lt;')) %]"""


def _map_tip() -> str:
    confidence, other = '[% round(100 * "confidence") %]', _as_text("runner_up")
    doubt = tr("{confidence}% sure; otherwise {other}", confidence=confidence, other=other)
    return f"<b>{_as_text('label')}</b> ({_as_text('domain')})<br>{doubt}"


def add_grid_layer(result: PredictResult, raster_name: str) -> None:
    title = tr("{raster} scenes", raster=raster_name)
    layer = QgsVectorLayer(result["files"][0]["file"], title, "ogr")
    colours = {e["name"]: e["colour"] for legend in result["legends"].values() for e in legend}
    categories = []
    for name in sorted(layer.uniqueValues(layer.fields().indexOf("label"))):
        look = {"color": colours[name], "outline_color": "white", "outline_width": "0.1"}
        categories.append(QgsRendererCategory(name, QgsFillSymbol.createSimple(look), name))
    layer.setRenderer(QgsCategorizedSymbolRenderer("label", categories))
    layer.setOpacity(OPACITY)
    layer.setMapTipTemplate(_map_tip())
    add_on_top(layer)


def add_table_layer(result: PredictResult, folder_name: str) -> None:
    address = QUrl.fromLocalFile(str(Path(result["files"][0]["file"]).resolve()))
    source = bytes(address.toEncoded()).decode() + "?type=csv&geomType=none&encoding=UTF-8"
    add_on_top(QgsVectorLayer(source, tr("{folder} labels", folder=folder_name), "delimitedtext"))
