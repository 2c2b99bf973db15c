"""The analyst's whole job, through the dock, with the real engine and backbone."""

import shutil

import numpy as np
import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsLayerTreeModel,
    QgsProject,
    QgsRectangle,
)

from analyst import cells
from helpers import Site, read
from landscapes import write_raster


def legend(layer):
    root = QgsProject.instance().layerTreeRoot()
    tree = QgsLayerTreeModel(root)
    return [node.data(0) for node in tree.layerLegendNodes(root.findLayer(layer))]


def test_the_whole_job_on_generated_data(analyst, aerial, radar, tmp_path):
    dock, project = analyst.dock, QgsProject.instance()
    assert not dock.domains.form.add.isEnabled()
    assert not dock.map.start.isEnabled()
    assert "raster" in dock.domains.form.hint.text()

    # A first domain takes the defaults. Then its files are deleted.
    (tmp_path / "first").mkdir()
    first = Site.write(tmp_path / "first", "aerial", aerial.landscape)
    analyst.raster(first.image)
    analyst.vector(first.labels)
    shown = []
    analyst.session.progressed.connect(lambda _: shown.append(dock.job_bar.text.text()))
    analyst.click(dock.domains.form.add)
    assert dock.job_bar.isVisible()
    analyst.finish()
    assert any(text.startswith("Learning on ") and text.endswith(" left") for text in shown)
    assert dock.model_bar.device.text() == f"Running on: {analyst.session.report['device']}"
    assert analyst.session.model == tmp_path / "coast.landlore"
    engine = analyst.session.engine.pid
    project.removeAllMapLayers()
    shutil.rmtree(tmp_path / "first")

    # A second has another sensor, with one file for each band.
    grid = radar.landscape.transform
    bands = [
        analyst.raster(write_raster(tmp_path / f"S1_{name}.tif", values, transform=grid))
        for name, values in zip(("B1", "B2"), radar.landscape.values, strict=True)
    ]
    analyst.add("<b>radar</b>", bands, analyst.vector(radar.labels), "cover")
    assert [row[:3] for row in cells(dock.domains.list.table)] == [
        ["aerial", "3", "4"],
        ["<b>radar</b>", "2", "3"],
    ]

    analyst.look_at(bands[0])
    whole = analyst.segment()
    assert legend(whole) == ["built-up", "forest", "water"]
    assert (whole.extent(), whole.crs()) == (bands[0].extent(), bands[0].crs())
    assert (read(whole.source()) == radar.codes).mean() > 0.9

    # Zoomed in, on a canvas in another CRS, the map is the same part of the whole one.
    view = QgsRectangle(720_600, 3_958_900, 721_200, 3_959_400)
    analyst.look_at(bands[0], view, QgsCoordinateReferenceSystem("EPSG:3857"))
    part = analyst.segment()
    assert part.extent().contains(view)
    assert part.extent().area() < whole.extent().area() / 2
    column, row = map(round, ~grid @ (part.extent().xMinimum(), part.extent().yMaximum()))
    expected = read(whole.source())[row : row + part.height(), column : column + part.width()]
    assert np.array_equal(read(part.source()), expected)
    assert analyst.session.engine.pid == engine

    scores = cells(dock.forgetting.steps)
    assert scores[0][1] == scores[0][2]
    assert float(scores[1][2]) > 90
    assert (scores[1][1], scores[0][3]) == ("", "0.0")
    assert dock.forgetting.verdict.text().startswith("Nothing forgotten")

    # Save, close, reopen, and carry on.
    project.write()
    project.clear()
    assert dock.forgetting.content.isHidden()
    project.read(str(tmp_path / "coast.qgz"))
    analyst.finish()
    assert cells(dock.forgetting.steps) == scores
    assert legend(project.layerTreeRoot().findLayers()[0].layer()) == [
        "built-up",
        "forest",
        "water",
    ]
    analyst.add("third", analyst.raster(radar.image), project.mapLayersByName("labels")[0])
    assert [row[0] for row in cells(dock.forgetting.steps)[:3]] == [
        "aerial",
        "<b>radar</b>",
        "third",
    ]
    assert {len(line.scores) for line in dock.forgetting.chart.lines} == {3}


@pytest.mark.filterwarnings("ignore")
def test_the_whole_job_on_real_imagery(analyst, real_data):
    folder = real_data / "geo" / "amazon-landsat"
    bands = [analyst.raster(path) for path in sorted(folder.glob("*.TIF"))]
    landsat = analyst.add("Landsat", bands, analyst.vector(folder / "labels.gpkg"))
    assert (landsat["bands"], len(landsat["classes"])) == (7, 4)

    folder = real_data / "geo" / "amazon-sentinel"
    image = analyst.raster(folder / "sentinel2.tif")
    sentinel = analyst.add("Sentinel-2", image, analyst.vector(folder / "labels.gpkg"))
    analyst.look_at(image)
    mapped = analyst.segment()
    assert legend(mapped) == ["dryout", "forest", "village", "water"]
    assert mapped.extent() == image.extent()
    assert min(landsat["miou"], sentinel["miou"]) > 0.7
    assert analyst.session.report["domains"][0]["history"] == [landsat["miou"]] * 2
