"""Layers that the engine cannot open, exported through QGIS by block.

The engine gets only pixels, so addresses and credentials stay in QGIS.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsDistanceArea,
    QgsPointXY,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterBlockFeedback,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsRectangle,
)

from ..bundled.landlore.errors import Cancelled, InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.tables import megapixels
from .blanks import clear_blanks, has_gaps
from .handover import Export, Handover
from .rasters import FILE_PROVIDER, made, wkt_of

BLOCK = 512  # pixels a side, from the layer's top left corner, as its own pixels or tiles lie
MARGIN = 64  # of context around each area
MAX_BLOCKS = 4000
# Both the tiles that learn and the windows that map repeat after this many blocks.
STEADY_BLOCKS = 7
NEAR_NATIVE = 1.2  # a pixel size within this factor of the source's own becomes that
COMPRESSED = ["COMPRESS=DEFLATE", "ZLEVEL=1"]
PROPRIETARY = (".ecw", ".sid")  # only QGIS's GDAL has their drivers
PICTURE_TYPES = (Qgis.DataType.ARGB32, Qgis.DataType.ARGB32_Premultiplied)

Block = tuple[int, int]  # its column and its row


def needs_export(layer: QgsRasterLayer) -> bool:
    if layer.providerType() != FILE_PROVIDER:
        return True
    parts = QgsProviderRegistry.instance().decodeUri(FILE_PROVIDER, layer.source())
    remote = "://" in parts["path"] or parts.get("authcfg") or parts.get("credentialOptions")
    return bool(remote) or Path(parts["path"]).suffix.lower() in PROPRIETARY


class ExportedInput:
    """Taken on the main thread; the methods then need no layer."""

    def __init__(self, layer: QgsRasterLayer) -> None:
        self.name, self.crs, self._extent = layer.name(), layer.crs(), layer.extent()
        # One clone serves all blocks. PyQt lists such objects without a lock, so making and
        # dropping them in a task can crash QGIS.
        self._pipe, provider = QgsRasterPipe(), layer.dataProvider()
        self._pipe.set(provider.clone())
        self._pipe.moveToThread(None)
        self._key = hashlib.sha256(layer.source().encode()).hexdigest()[:16]
        self._context = QgsProject.instance().transformContext()
        self._picture = provider.dataType(1) in PICTURE_TYPES
        self._bands = 4 if self._picture else provider.bandCount()
        self._depth = 1 if self._picture else provider.dataTypeSize(1)
        self._own = [self._extent.height() / provider.ySize()] if provider.ySize() else []
        self._native: list[float] = self._own or provider.nativeResolutions()

    def default_metres(self, at: QgsPointXY, on_screen: float) -> float:
        """Its own pixels if it has any, or else its nearest to the screen's, given in its units."""
        size = min(self._native or [on_screen], key=lambda own: abs(math.log(own / on_screen)))
        return size * self._metres_a_unit(at)

    def hand_over(
        self,
        handover: Handover,
        areas: Iterable[QgsRectangle],
        metres: float | None,
        kept: Path | None = None,
    ) -> str:
        """A mosaic of the blocks that the areas touch.

        Blocks in `kept` are not fetched again, and the mosaic's windows then stay in place from
        job to job, so that the engine finds their features cached.
        """
        boxes = [area for area in areas if area.intersects(self._extent)]
        if not boxes:
            raise InputError(tr("That area is not on '{layer}'. Choose another.", layer=self.name))
        centre = boxes[0].intersect(self._extent).center()
        size = self._pixel_size(metres, centre)
        blocks = self._blocks(boxes, size)
        pixels = len(blocks) * BLOCK**2
        used = size * self._metres_a_unit(centre)
        handover.exports.append(Export(self.name, pixels, pixels * self._bands * self._depth, used))
        path = handover.new_file("export.vrt", self.name)
        bounds = self._bounds(blocks, size, STEADY_BLOCKS if kept else 1)
        if handover.dry:
            self._write_empty(path, bounds, size)
            return path

        folder = (kept or handover.folder) / f"{self._key} {size!r}"
        folder.mkdir(exist_ok=True)
        files = []
        for done, block in enumerate(blocks):
            if handover.cancelled():
                raise Cancelled
            handover.tell(tr("Exporting '{layer}'", layer=self.name), done / len(blocks))
            file = folder / "{} {}.tif".format(*block)
            if fetched := (file if file.exists() else self._fetch(block, size, file)):
                files.append(str(fetched))
        if not files:
            raise InputError(
                tr(
                    "'{layer}' is blank there at {metres} m a pixel. Check that it shows on the "
                    "map, or choose larger pixels.",
                    layer=self.name,
                    metres=f"{used:.3g}",
                )
            )
        made(gdal.BuildVRT(path, files, outputBounds=bounds, xRes=size, yRes=size))
        return path

    def _metres_a_unit(self, at: QgsPointXY) -> float:
        if not self.crs.isValid():
            return 1
        ruler, step = QgsDistanceArea(), 1e-4 if self.crs.isGeographic() else 1
        ruler.setSourceCrs(self.crs, self._context)
        ruler.setEllipsoid(self.crs.ellipsoidAcronym())
        return ruler.measureLine(at, QgsPointXY(at.x(), at.y() - step)) / step

    def _pixel_size(self, metres: float | None, at: QgsPointXY) -> float:
        if not metres and not self._own:
            raise InputError(
                tr(
                    "'{layer}' has no pixel size of its own. Give one to export it at.",
                    layer=self.name,
                )
            )
        size = metres / self._metres_a_unit(at) if metres else self._own[0]
        near = (own for own in self._native if 1 / NEAR_NATIVE < own / size < NEAR_NATIVE)
        return next(near, float(f"{size:.2g}"))

    def _blocks(self, boxes: Sequence[QgsRectangle], size: float) -> list[Block]:
        blocks: set[Block] = set()
        for box in boxes:
            box = box.buffered(MARGIN * size).intersect(self._extent)
            west, north = self._extent.xMinimum(), self._extent.yMaximum()
            across = box.xMinimum() - west, box.xMaximum() - west
            down = north - box.yMaximum(), north - box.yMinimum()
            columns, rows = (
                range(math.floor(low / size / BLOCK), math.ceil(high / size / BLOCK - 1e-6))
                for low, high in (across, down)
            )
            if len(columns) * len(rows) <= MAX_BLOCKS:
                blocks.update((column, row) for column in columns for row in rows)
            if max(len(columns) * len(rows), len(blocks)) > MAX_BLOCKS:
                raise InputError(
                    tr(
                        "That much of '{layer}' is over the limit of {pixels} for an export. "
                        "Choose a smaller area, or larger pixels.",
                        layer=self.name,
                        pixels=megapixels(MAX_BLOCKS * BLOCK**2),
                    )
                )
        return sorted(blocks)

    def _bounds(self, blocks: Sequence[Block], size: float, multiple: int = 1) -> list[float]:
        columns, rows = ([index // multiple for index in axis] for axis in zip(*blocks))
        edges = min(columns), min(rows), max(columns) + 1, max(rows) + 1
        left, top, right, bottom = (edge * multiple * BLOCK for edge in edges)
        if not self._picture:  # without an alpha band, what lies beyond the layer would be zeros
            right = min(right, max(left + 1, round(self._extent.width() / size)))
            bottom = min(bottom, max(top + 1, round(self._extent.height() / size)))
        west, north = self._extent.xMinimum(), self._extent.yMaximum()
        return [west + left * size, north - bottom * size, west + right * size, north - top * size]

    def _fetch(self, block: Block, size: float, file: Path) -> Path | None:
        """The block's file, if it has data. One with tiles missing is named to be fetched again."""
        box = QgsRectangle(*self._bounds([block], size))
        fresh = self._draw(box, size, file.with_name("fresh.tif"))

        def around(row: int, column: int) -> Path:
            centre = QgsPointXY(box.xMinimum() + column * size, box.yMaximum() - row * size)
            moved = QgsRectangle.fromCenterAndSize(centre, box.width(), box.height())
            return self._draw(moved, size, file.with_name("around.tif"))

        if self._picture and has_gaps(fresh):
            file = file.with_stem(f"{file.stem} with gaps")
        if self._picture and not clear_blanks(fresh, around):
            return None
        made(gdal.Translate(str(file), str(fresh), creationOptions=COMPRESSED))
        return file

    def _draw(self, box: QgsRectangle, size: float, file: Path) -> Path:
        writer, feedback = QgsRasterFileWriter(str(file)), QgsRasterBlockFeedback()
        shape = round(box.width() / size), round(box.height() / size)
        failed = writer.writeRaster(self._pipe, *shape, box, self.crs, self._context, feedback)
        if failed != Qgis.RasterFileWriterResult.Success:
            # QGIS's own message would hold the layer's address, and perhaps a key.
            raise InputError(
                tr(
                    "'{layer}' could not be exported. Check that it shows on the map, and the "
                    "free space for temporary files.",
                    layer=self.name,
                )
            )
        return file

    def _write_empty(self, path: str, bounds: Sequence[float], size: float) -> None:
        west, south, east, north = bounds
        shape = round((east - west) / size), round((north - south) / size)
        kind = gdal.GDT_Byte if self._picture else gdal.GDT_Float32
        dataset = made(gdal.GetDriverByName("VRT").Create(path, *shape, self._bands, kind))
        dataset.SetGeoTransform((west, size, 0, north, 0, -size))
        dataset.SetProjection(wkt_of(self.crs))
        if self._picture:
            dataset.GetRasterBand(4).SetColorInterpretation(gdal.GCI_AlphaBand)
        made(dataset)
