"""Raster layers as files that the engine sees the way QGIS shows them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsProviderRegistry,
    QgsRasterLayer,
)

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from .handover import Handover

FILE_PROVIDER = "gdal"
PRODUCT_PROPERTY = "landlore/product"  # the path of the product that a layer stands for
QGIS_DEFAULT_BANDS = (1, 2, 3)


@dataclass(frozen=True)
class RasterInput:
    """Taken on the main thread; `hand_over` then needs no layer."""

    name: str
    source: str
    crs: str | None  # only if the user assigned one that the file lacks
    nodata: float | None  # only if the user added one
    extent: tuple[float, float, float, float]
    product: str | None

    @classmethod
    def of(cls, layer: QgsRasterLayer) -> RasterInput:
        registry, provider = QgsProviderRegistry.instance(), layer.dataProvider()
        parts = registry.decodeUri(FILE_PROVIDER, layer.source())
        parts.pop("openOptions", None)
        assigned = layer.crs().isValid() and layer.crs() != provider.crs()
        added = [r.min() for r in provider.userNoDataValues(1) if r.min() == r.max()]
        box = layer.extent()
        return cls(
            layer.name(),
            registry.encodeUri(FILE_PROVIDER, parts),
            wkt_of(layer.crs()) if assigned else None,
            added[0] if added else None,
            (box.xMinimum(), box.yMaximum(), box.xMaximum(), box.yMinimum()),
            layer.customProperty(PRODUCT_PROPERTY),
        )

    def hand_over(self, handover: Handover) -> str:
        """The layer's own file, or a VRT of it where QGIS knows more than the file does."""
        if self.product:
            return handover.existing_file(self.product, self.name)
        try:
            return self._as_qgis_shows_it(made(gdal.Open(self.source)), handover)
        except RuntimeError as error:
            raise InputError(
                tr(
                    "The layer '{layer}' cannot be read ({cause}). Repair its data source.",
                    layer=self.name,
                    cause=error,
                )
            ) from error

    def _as_qgis_shows_it(self, dataset: Any, handover: Handover) -> str:
        placed = dataset.GetGeoTransform(can_return_null=True) is not None
        if placed and self.crs is None and self.nodata is None:
            return handover.existing_file(self.source, self.name)
        path = handover.new_file(f"{Path(self.source).stem}.vrt", self.name)
        if not placed and (dataset.GetGCPCount() or dataset.GetMetadata("RPC")):
            made(gdal.Warp(path, dataset, format="VRT", dstAlpha=True, srcNodata=self.nodata))
            return path
        bounds = None if placed else self.extent
        options: dict[str, Any] = {"outputSRS": self.crs, "outputBounds": bounds}
        if self.nodata is not None and dataset.GetRasterBand(1).GetNoDataValue() is not None:
            # A band has one nodata value, so the user's is turned into the file's own.
            own = dataset.GetRasterBand(1).GetNoDataValue()
            merged = handover.new_file("merged.vrt", self.name)
            dataset = made(
                gdal.BuildVRT(merged, [self.source], srcNodata=self.nodata, VRTNodata=own)
            )
        else:
            options["noData"] = self.nodata
        made(gdal.Translate(path, dataset, format="VRT", **options))
        return path


def check_readable(layer: QgsMapLayer) -> None:
    if not layer.isValid():
        raise InputError(
            tr("The layer '{layer}' cannot be read. Repair its data source.", layer=layer.name())
        )


def made(dataset: Any) -> Any:
    """GDAL raises or returns None, by a setting that all of QGIS's plugins share."""
    if dataset is None:
        raise RuntimeError(gdal.GetLastErrorMsg())
    dataset.FlushCache()
    return dataset


def wkt_of(crs: QgsCoordinateReferenceSystem) -> str:
    return crs.toWkt(Qgis.CrsWktVariant.PreferredGdal)


def chosen_colour_bands(layer: QgsRasterLayer) -> list[int] | None:
    """The bands shown as red, green and blue, if the user chose them."""
    renderer = layer.renderer()
    if not isinstance(renderer, QgsMultiBandColorRenderer):
        return None
    bands = (renderer.redBand(), renderer.greenBand(), renderer.blueBand())
    # The engine counts no alpha band, and three bands are seen whole in any case.
    if bands == QGIS_DEFAULT_BANDS or min(bands) < 1 or layer.bandCount() <= 3:
        return None
    return list(bands)


def palette_names(layer: QgsRasterLayer) -> dict[str, str] | None:
    """The class names in a label raster's legend, if any is more than its number."""
    renderer = layer.renderer()
    if not isinstance(renderer, QgsPalettedRasterRenderer):
        return None
    names = {f"{c.value:.0f}": c.label.strip() or f"{c.value:.0f}" for c in renderer.classes()}
    return names if any(value != name for value, name in names.items()) else None


def palette_colours(layer: QgsRasterLayer) -> dict[str, str]:
    """The colours in a label raster's legend, by class name."""
    renderer = layer.renderer()
    classes = renderer.classes() if isinstance(renderer, QgsPalettedRasterRenderer) else []
    return {own.label.strip() or f"{own.value:.0f}": own.color.name() for own in classes}


def shared_name(names: Sequence[str]) -> str:
    """What to call several layers: "LT05" for "LT05_B1" and "LT05_B2"."""
    if len(set(names)) == 1:
        return names[0]
    return re.sub(r"[\W_]*[^\W_]*$", "", os.path.commonprefix(names), count=1) or names[0]
