"""The pixel size at which layers that are no files are exported."""

from __future__ import annotations

from qgis.core import QgsProject, QgsRasterLayer, QgsVector
from qgis.gui import QgsDoubleSpinBox, QgsMapCanvas

from ..bundled.landlore.language import tr
from ..layers.exports import ExportedInput
from .widgets import tooltip

MAX_METRES = 100_000


class ResolutionBox(QgsDoubleSpinBox):
    """Until the user types one, it is the domain's, or else the layer's nearest to the screen's."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._layer_id = ""
        self._source: ExportedInput | None = None
        self._usual: float | None = None
        self.setRange(0, MAX_METRES)
        self.setDecimals(3)
        self.setSingleStep(0.1)
        self.setKeyboardTracking(False)
        self.setSuffix(tr(" m a pixel"))
        self.setAccessibleName(tr("Pixel size of the export"))
        self.setToolTip(
            tooltip(tr("QGIS exports this layer for Landlore. Type the pixel size to use."))
        )
        canvas.extentsChanged.connect(self._show_default)

    def follow(self, layer: QgsRasterLayer | None) -> None:
        layer_id = "" if layer is None else layer.id()
        if layer_id != self._layer_id:
            self._layer_id, self._source = layer_id, None if layer is None else ExportedInput(layer)
        self.setVisible(layer is not None)
        self._show_default()

    def suggest(self, metres: float | None) -> None:
        self._usual = metres
        self._show_default()

    def metres(self) -> float | None:
        return (self.value() or self._default()) if self._source else None

    def pin(self) -> None:
        """From now on, zooming does not change it."""
        if not self._usual:
            self.setValue(self.metres() or 0)

    def _default(self) -> float:
        if self._usual or self._source is None:
            return self._usual or 0
        view, layer = self._canvas.mapSettings(), QgsProject.instance().mapLayer(self._layer_id)
        if layer is None:  # it has just been removed
            return 0
        middle, step = view.visibleExtent().center(), QgsVector(0, view.mapUnitsPerPixel())
        at, above = (view.mapToLayerCoordinates(layer, point) for point in (middle, middle + step))
        on_screen = at.distance(above)
        return self._source.default_metres(at, on_screen if on_screen > 0 else 1)

    def _show_default(self) -> None:
        if self._source is not None:
            self.setSpecialValueText(
                tr("Automatic: {metres} m a pixel", metres=f"{self._default():.3g}")
            )
