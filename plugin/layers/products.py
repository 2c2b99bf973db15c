"""A Sentinel-2 or Landsat product as one layer: QGIS shows three bands, the engine reads all."""

from __future__ import annotations

from pathlib import Path

from osgeo import gdal
from qgis.core import QgsProject, QgsRasterLayer

from ..bundled.landlore.results import DescribedImage
from .maps import new_path
from .rasters import PRODUCT_PROPERTY, made


def add_product_layer(image: DescribedImage, folder: Path) -> QgsRasterLayer:
    """Its small file goes in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    path, shown = new_path(folder, image["name"], "colours.vrt"), image["true_colour"]
    files = [image["files"][band] for band in shown]
    made(gdal.BuildVRT(str(path), files, separate=True, resolution="highest", srcNodata=0))
    layer = QgsRasterLayer(str(path), image["name"], "gdal")
    layer.setCustomProperty(PRODUCT_PROPERTY, image["path"])
    return QgsProject.instance().addMapLayer(layer)
