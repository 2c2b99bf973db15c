"""The one layer that shows the latest preview. Its files are temporary, so no project keeps it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtXml import QDomDocument

from ..bundled.landlore.language import tr
from ..bundled.landlore.results import LegendEntry, PredictResult
from .maps import RESULT_PROPERTY, list_only_classes
from .styles import style_map

OPACITY = 0.5


class PreviewLayer:
    def __init__(self) -> None:
        self._id = ""

    @property
    def layer(self) -> QgsRasterLayer | None:
        return QgsProject.instance().mapLayer(self._id)

    def show(self, result: PredictResult, colours: Mapping[str, str], under: QgsMapLayer) -> None:
        project, path, layer = QgsProject.instance(), result["files"][0]["file"], self.layer
        if layer is None:
            layer = QgsRasterLayer(path, tr("Preview"), "gdal")
            layer.setCustomProperty(RESULT_PROPERTY, True)
            self._id = project.addMapLayer(layer, addToLegend=False).id()
            above = project.layerTreeRoot().findLayer(under)
            group = above.parent() if above else project.layerTreeRoot()
            group.insertLayer(group.children().index(above) + 1 if above else 0, layer)
            opacity = OPACITY
        else:
            earlier, opacity = Path(layer.source()), layer.opacity()
            layer.setDataSource(path, layer.name(), "gdal")
            with suppress(OSError):  # Windows may hold on to it; it goes with its folder
                earlier.unlink()
        (entries,) = result["legends"].values()
        legend = [
            LegendEntry(code=e["code"], name=e["name"], colour=colours.get(e["name"], e["colour"]))
            for e in entries
        ]
        style_map(layer, legend)
        layer.setOpacity(opacity)
        list_only_classes(project.layerTreeRoot().findLayer(layer), legend)
        layer.triggerRepaint()

    def remove(self) -> None:
        if self.layer is not None:
            QgsProject.instance().removeMapLayer(self._id)

    def leave_out_of(self, project: QDomDocument) -> None:
        for tag in ("maplayer", "layer-tree-layer"):
            nodes = project.elementsByTagName(tag)
            for element in [nodes.at(index).toElement() for index in range(nodes.count())]:
                own = element.attribute("id") or element.firstChildElement("id").text()
                if self._id and own == self._id:
                    element.parentNode().removeChild(element)
