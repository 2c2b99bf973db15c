"""The button that asks, with a click on the map, what speaks for a scene's label."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapToolEmitPoint
from qgis.PyQt.QtWidgets import QPushButton

from ..bundled.landlore.language import tr
from ..bundled.landlore.results import Report
from .widgets import tooltip


class ExplainButton(QPushButton):
    def __init__(self, canvas: QgsMapCanvas, explain: Callable[[QgsPointXY], None]) -> None:
        super().__init__(tr("Explain a scene"))
        self.setCheckable(True)
        self._canvas, self._explain = canvas, explain
        self.tool = QgsMapToolEmitPoint(canvas)
        self.tool.setButton(self)
        self.tool.canvasClicked.connect(self._pick)
        self.clicked.connect(self._toggle)
        self.destroyed.connect(self.tool.deleteLater)

    def follow(self, report: Report | None, ready: bool) -> None:
        able = report is not None and report["can_explain"]
        self.setVisible(report is not None and report["task"] == "scene")
        self.setEnabled(able and ready)
        how = tr(
            "Then click a place on the map. A heat layer (Score-CAM) shows what speaks for its "
            "label."
        )
        cannot = tr("Score-CAM needs a strategy that trains a network, such as cclnet.")
        self.setToolTip(tooltip(how if able else cannot))
        if not self.isEnabled():
            self._toggle(False)

    def _toggle(self, picking: bool) -> None:
        (self._canvas.setMapTool if picking else self._canvas.unsetMapTool)(self.tool)

    def _pick(self, point: QgsPointXY) -> None:
        self._toggle(False)
        self._explain(point)
