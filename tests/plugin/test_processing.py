"""The algorithms, as the toolbox, the model designer and `qgis_process` run them."""

import json
import os
import subprocess
import sys

import geopandas
import numpy as np
import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRasterLayer,
)

from helpers import map_of, read
from package import PLUGIN, stage
from products import province, write_year

Source = QgsProcessingModelChildParameterSource


@pytest.fixture
def run(analyst, qtbot):
    """In the background, as the toolbox and batch mode do. Gives the outputs and the log."""
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())

    def start(algorithm, **values):
        if isinstance(algorithm, str):
            algorithm = QgsApplication.processingRegistry().algorithmById(f"landlore:{algorithm}")
        feedback = QgsProcessingFeedback()
        texts = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in values.items()}
        task = QgsProcessingAlgRunnerTask(algorithm, texts, context, feedback)
        with qtbot.waitSignal(task.executed, timeout=120_000) as ended:
            QgsApplication.taskManager().addTask(task)
        return ended.args[1], feedback.textLog()

    start.context = context
    return start


def test_a_designed_model_learns_maps_and_scores_in_order(run, analyst, radar, aerial, tmp_path):
    folder, design = tmp_path / "designed.landlore", QgsProcessingModelAlgorithm("job")
    analyst.session.open(folder)
    lesson = {"IMAGE": radar.image, "LABELS": radar.labels}
    for name, values in {
        "report": {"OUTPUT": tmp_path / "report.html", "CSV": tmp_path / "tables"},
        "segment": {"IMAGE": radar.image, "OUTPUT": tmp_path / "map.tif"},
        "adddomain": {"MODEL": folder, "DOMAIN": "radar", **lesson},
    }.items():
        child = QgsProcessingModelChildAlgorithm(f"landlore:{name}")
        child.setChildId(name)
        sources = {"MODEL": Source.fromChildOutput("adddomain", "OUTPUT_MODEL")}
        sources |= {key: Source.fromStaticValue(str(value)) for key, value in values.items()}
        for key, source in sources.items():
            child.addParameterSources(key, [source])
        design.addChildAlgorithm(child)
    assert "Learnt 'radar'" in run(design)[1]
    assert (read(tmp_path / "map.tif") == radar.codes).mean() > 0.9
    assert "radar" in (tmp_path / "tables" / "domains.csv").read_text()
    analyst.finish()
    assert analyst.session.report["domains"][0]["name"] == "radar"

    outputs, log = run("evaluate", MODEL=folder, **lesson)
    assert outputs["SCORE"] > 0.9
    assert "water: IoU" in log
    for algorithm, image, cause in (
        ("segment", aerial.image, "has 3 band(s)"),
        ("labelscenes", radar.image, "other task"),
    ):
        outputs, log = run(
            algorithm,
            MODEL=folder,
            IMAGE=image,
            OUTPUT=tmp_path / f"x.{'tif' if algorithm == 'segment' else 'gpkg'}",
        )
        assert cause in log
        assert "Traceback" not in log

    loaded = QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", QgsProject.instance())
    box = "720100,720600,3959000,3959500 [EPSG:32617]"
    path = run("segment", MODEL=folder, IMAGE=radar.image, EXTENT=box, OUTPUT=loaded)[0]["OUTPUT"]
    assert np.array_equal(read(path), read(tmp_path / "map.tif")[50:100, 10:60])
    layer = QgsRasterLayer(path)
    run.context.layerToLoadOnCompletionDetails(path).postProcessor().postProcessLayer(layer)
    assert [c.label for c in layer.renderer().classes()] == ["built-up", "forest", "water"]

    log = run("adddomain", MODEL=folder, DOMAIN="b", BACKBONE_SIZE=" Large", **lesson)[1]
    assert "backbone size is 'small', not 'large'" in log

    scenes = {"MODEL": tmp_path / "scenes", "IMAGE": radar.image}
    run("adddomain", **scenes, LABELS=radar.labels, DOMAIN="radar", TASK=2, CHIP=12, HOLDOUT=0)
    run("labelscenes", **scenes, EXTENT=box, CHIP=25, OUTPUT=tmp_path / "grid.gpkg")
    assert len(geopandas.read_file(tmp_path / "grid.gpkg")) == 6


def test_qgis_process_gives_the_same_map_as_the_api(trained, aerial, tmp_path):
    profile = tmp_path / "profiles" / "default"
    stage(profile / "python" / "plugins")
    (profile / "QGIS").mkdir()
    (profile / "QGIS" / "QGIS3.ini").write_text(
        f"[PythonPlugins]\n{PLUGIN}=true\n[landlore]\npython={sys.executable}\n"
    )
    values = {
        "MODEL": trained.path,
        "IMAGE": aerial.image,
        "OUTPUT": "out.tif",
        "POLYGONS": "p.gpkg",
    }
    printed = subprocess.check_output(
        [
            "qgis_process",
            "--json",
            "run",
            "landlore:segment",
            "--",
            *(f"{k}={v}" for k, v in values.items()),
        ],
        cwd=tmp_path,
        env={**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)},
        timeout=120,
    )
    answer = json.loads(printed)
    assert answer["results"]["OUTPUT_DOMAIN"] == "aerial"
    assert np.array_equal(read(tmp_path / "out.tif"), map_of(trained, aerial.image, tmp_path))
    assert len(geopandas.read_file(tmp_path / "p.gpkg")) > 4


def test_each_algorithm_has_help_and_goes_with_the_plugin(analyst):
    algorithms = QgsApplication.processingRegistry().providerById("landlore").algorithms()
    assert [len(own.shortHelpString()) > 100 for own in algorithms] == [True] * 6
    analyst.plugin.unload()
    assert QgsApplication.processingRegistry().providerById("landlore") is None


def test_products_checked_areas_and_a_review(run, tmp_path):
    land, model = province(), tmp_path / "model"
    write_year(tmp_path / "2021", land, 2021)
    outlines = land.outlines().query("cover == 'water'")
    outlines[["geometry"]].to_file(tmp_path / "ponds.gpkg")
    land.outlines().to_file(tmp_path / "plots.gpkg")
    imagery = {"MODEL": model, "PRODUCTS": tmp_path / "2021", "USE_BANDS": "B04 B03 B02 B08"}
    lesson = {"LABELS": tmp_path / "ponds.gpkg", "WITHIN": tmp_path / "plots.gpkg"}
    assert "ponds: precision" in run("adddomain", DOMAIN="a", RESOLUTION=10, **imagery, **lesson)[1]
    paths = {name: tmp_path / file for name, file in (("OUTPUT", "a.tif"), ("AREAS", "a.csv"))}
    assert "ponds: Area" in run("segment", THRESHOLD=60, **imagery, **paths)[1]
    assert read(paths["OUTPUT"]).shape[1] > 320
    assert "ponds" in paths["AREAS"].read_text()
    wrong = land.labels(5)[:1].assign(cover="ponds")
    wrong.assign(fid=77).to_file(tmp_path / "wrong.gpkg")
    outputs, _ = run(
        "review", LABELS=tmp_path / "wrong.gpkg", OUTPUT=tmp_path / "r.gpkg", **imagery
    )
    assert outputs["COUNT"] == 1
    assert geopandas.read_file(tmp_path / "r.gpkg")["feature"].tolist() == [77]
    review = QgsApplication.processingRegistry().createAlgorithmById("landlore:review")
    same = {**imagery, "LABELS": tmp_path / "wrong.gpkg", "OUTPUT": tmp_path / "wrong.gpkg"}
    feedback = QgsProcessingFeedback()
    assert not review.prepare({key: str(own) for key, own in same.items()}, run.context, feedback)
    assert "would replace 'wrong'" in feedback.textLog()
