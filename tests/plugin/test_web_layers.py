"""Layers that the engine cannot open, against a server of our own."""

import numpy as np
import pytest
import rasterio
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProject,
    QgsRasterDataProvider,
    QgsRasterLayer,
    QgsRectangle,
)
from scipy import ndimage

from helpers import snapshot
from tile_server import NORTH, PASSWORD, PIXEL, WEST, TileServer

AROUND = QgsRectangle(WEST - 20, NORTH - 400 * PIXEL, WEST + 700 * PIXEL, NORTH + 20)
RIM = 2 * (256 + 512)  # QGIS draws tiles to within a pixel


@pytest.fixture
def server():
    with TileServer() as running:
        yield running
        running.shutdown()


@pytest.fixture
def export(package, tmp_path):
    from landlore_qgis.layers.exports import ExportedInput
    from landlore_qgis.layers.handover import Handover

    handover = Handover(tmp_path, lambda: False)
    return lambda layer, box, *more: ExportedInput(layer).hand_over(handover, [box], *more)


def on_landscape(path):
    """The raster's pixels under the landscape, and how many others have data."""
    with rasterio.open(path) as source:
        row, column = source.index(WEST + PIXEL / 2, NORTH - PIXEL / 2)
        others = np.count_nonzero(source.dataset_mask()) - 256 * 512
        return source.read()[:, row : row + 256, column : column + 512], others


def test_a_web_layer_is_learnt_and_mapped_and_keeps_its_credentials(analyst, server, tmp_path):
    layer = QgsProject.instance().addMapLayer(QgsRasterLayer(server.source("xyz"), "web", "wms"))
    server.landscape.labels(6).set_crs(3857, allow_override=True).to_file(tmp_path / "labels.gpkg")
    analyst.look_at(layer, AROUND, QgsCoordinateReferenceSystem("EPSG:32631"))
    form = analyst.dock.domains.form
    assert form.imagery.resolution.text().startswith("Automatic: 0.59")
    analyst.start_adding("web", layer, analyst.vector(tmp_path / "labels.gpkg"))
    assert "of &#x27;web&#x27; at 0.59" in analyst.agree()
    analyst.finish()
    analyst.click(form.review.check)
    assert "of &#x27;web&#x27; at 0.59" in analyst.agree()
    analyst.finish()

    mapped, others = on_landscape(analyst.segment(agree=True).source())
    assert (mapped == server.landscape.truth + 1).mean() > 0.9
    assert abs(others) < RIM
    kept = snapshot(analyst.session.model).values()
    assert not any(secret.encode() in file for file in kept for secret in (PASSWORD, server.url))

    analyst.dock.map.area.setCurrentText("The whole raster")
    analyst.click(analyst.dock.map.start)
    analyst.wait()
    assert "over the limit" in analyst.errors()[0]


@pytest.mark.parametrize("kind", ["xyz", "wms", "wmts"])
def test_an_export_has_the_servers_pixels_and_no_blank_tiles(kind, export, server):
    layer = QgsRasterLayer(server.source(kind), "web", "wms")
    if kind != "wms":
        values, others = on_landscape(export(layer, AROUND, 0.6))
        centres = ndimage.uniform_filter(
            np.float32([values[0], server.landscape.values[0]]), (1, 9, 9)
        )
        assert np.abs(centres[0] - centres[1]).mean() < 2
        assert abs(others) < RIM
    with rasterio.open(export(layer, AROUND, 1)) as coarse:
        red = coarse.read(
            1, window=coarse.window(WEST, NORTH - 150, WEST + 400, NORTH), masked=True
        )
        assert coarse.res == (1, 1)
    assert red.mean() == pytest.approx(server.landscape.values[0].mean(), 0.02)


def test_an_export_says_when_there_is_nothing_or_no_pixel_size(export, server):
    from landlore_qgis.bundled.landlore import InputError

    layer = QgsRasterLayer(server.source("xyz"), "web", "wms")
    with pytest.raises(InputError, match="'web' is blank there"):
        export(layer, QgsRectangle(5000, 5000, 5010, 5010), 0.6)
    with pytest.raises(InputError, match="no pixel size of its own"):
        export(layer, AROUND, None)


def test_an_export_clones_no_provider_in_its_task(package, server, tmp_path, monkeypatch):
    from landlore_qgis.layers.exports import ExportedInput
    from landlore_qgis.layers.handover import Handover

    taken = ExportedInput(QgsRasterLayer(server.source("xyz"), "web", "wms"))
    monkeypatch.setattr(QgsRasterDataProvider, "clone", lambda _: pytest.fail("it races in PyQt"))
    path = taken.hand_over(Handover(tmp_path, lambda: False), [AROUND], 0.6)
    assert on_landscape(path)[1] == pytest.approx(0, abs=RIM)


def test_tiles_that_failed_are_fetched_again(export, server, tmp_path):
    layer, server.failing = QgsRasterLayer(server.source("xyz"), "web", "wms"), True
    assert on_landscape(export(layer, AROUND, 0.6, tmp_path))[1] == pytest.approx(
        -256 * 256, abs=RIM
    )
    server.failing = False
    assert on_landscape(export(layer, AROUND, 0.6, tmp_path))[1] == pytest.approx(0, abs=RIM)


def test_a_format_that_only_qgis_reads_keeps_its_values(export, radar, tmp_path):
    from landlore_qgis.layers.exports import needs_export

    (path := tmp_path / "radar.ecw").write_bytes(radar.image.read_bytes())
    layer = QgsRasterLayer(str(path), "radar")
    assert needs_export(layer)
    with rasterio.open(export(layer, layer.extent(), None)) as source:
        values = source.read(masked=True)
    assert np.array_equal(values.compressed(), radar.landscape.values.ravel())
