"""Boxes of ground that follow whichever CRS they are asked in."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsMapLayer,
    QgsMapSettings,
    QgsProject,
    QgsRectangle,
)


class Extent:
    """Taken on the main thread."""

    def __init__(self, box: QgsRectangle, crs: QgsCoordinateReferenceSystem) -> None:
        self.box, self._crs = box, crs
        self._context = QgsProject.instance().transformContext()

    @classmethod
    def of(cls, layer: QgsMapLayer) -> Extent:
        return cls(layer.extent(), layer.crs())

    @classmethod
    def visible(cls, layer: QgsMapLayer, view: QgsMapSettings) -> Extent | None:
        """The visible part of a layer in its own CRS, or None if it is out of view."""
        seen = view.visibleExtent()
        if not _worldwide(layer):
            # Cut in the canvas's CRS first: a view of the world may not project to the layer's.
            whole = view.layerExtentToOutputExtent(layer, layer.extent())
            seen = seen.intersect(whole)
            if seen == whole:
                return cls.of(layer)
        if seen.isEmpty():
            return None
        box = view.outputExtentToLayerExtent(layer, seen)
        return cls(box, layer.crs()) if box.intersects(layer.extent()) else None

    @classmethod
    def around(cls, extents: Sequence[Extent], crs: QgsCoordinateReferenceSystem) -> Extent:
        whole, *others = (QgsRectangle(own.boxes(crs)[0]) for own in extents)
        for box in others:
            whole.combineExtentWith(box)
        return cls(whole, crs)

    @property
    def bounds(self) -> list[float]:
        return [self.box.xMinimum(), self.box.yMinimum(), self.box.xMaximum(), self.box.yMaximum()]

    def boxes(self, crs: QgsCoordinateReferenceSystem) -> list[QgsRectangle]:
        return [
            QgsCoordinateTransform(self._crs, crs, self._context).transformBoundingBox(self.box)
        ]


def _worldwide(layer: QgsMapLayer) -> bool:
    """Such a layer's extent does not project to a local CRS."""
    return layer.crs().isValid() and layer.wgs84Extent().width() > 90
