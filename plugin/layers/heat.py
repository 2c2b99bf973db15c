"""A scene's Score-CAM as a heat layer."""

from __future__ import annotations

from qgis.core import (
    QgsColorRampShader,
    QgsRasterLayer,
    QgsRasterShader,
    QgsSingleBandPseudoColorRenderer,
)
from qgis.PyQt.QtGui import QColor

from ..bundled.landlore.language import tr
from ..bundled.landlore.results import Explanation
from .maps import add_on_top

# From clear to hot, so that what does not matter leaves the imagery visible.
STOPS = (
    (0, QColor(60, 10, 110, 0)),
    (0.5, QColor(190, 55, 85, 130)),
    (1, QColor(255, 230, 60, 210)),
)


def add_heat_layer(result: Explanation) -> None:
    title = tr("Why {label} ({domain})", label=result["label"], domain=result["domain"])
    layer = QgsRasterLayer(result["files"][0], title, "gdal")
    add_on_top(layer)
    ramp, shader = QgsColorRampShader(0, 1), QgsRasterShader(0, 1)
    ramp.setColorRampItemList([QgsColorRampShader.ColorRampItem(*stop) for stop in STOPS])
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(0)
    renderer.setClassificationMax(1)
    layer.setRenderer(renderer)
