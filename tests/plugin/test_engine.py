"""The engine process's life, as the dock sees it."""

import shutil
import sys
import venv

import psutil
import pytest
from qgis.core import QgsProject

from helpers import snapshot


@pytest.fixture
def learning(analyst, model, radar):
    """An analyst whose second domain is being learnt."""
    analyst.session.open(model.path)
    stages = []
    analyst.session.progressed.connect(lambda event: stages.append(event["stage"]))
    analyst.start_adding("radar", analyst.raster(radar.image), analyst.vector(radar.labels))
    analyst.qtbot.waitUntil(lambda: "Learning" in stages, timeout=60_000)
    return analyst


def test_cancelling_leaves_the_model_as_it_was(learning, model, trained):
    learning.click(learning.dock.job_bar.cancel)
    learning.finish()
    assert snapshot(model.path) == snapshot(trained.path)
    assert learning.dock.job_bar.isHidden()
    assert learning.dock.domains.form.add.isEnabled()


def test_closing_the_project_stops_its_job(learning, model):
    QgsProject.instance().clear()
    learning.finish()
    assert learning.session.report is None
    assert len(model.report()["domains"]) == 1


def test_a_stuck_engine_is_killed_on_cancel(learning):
    stuck = psutil.Process(learning.session.engine.pid)
    stuck.suspend()
    learning.click(learning.dock.job_bar.cancel)
    learning.finish()
    assert not stuck.is_running()


def test_a_project_finds_its_model_after_both_have_moved(analyst, model, tmp_path):
    analyst.session.open(model.path)
    project = QgsProject.instance()
    (tmp_path / "projects").mkdir()
    project.write(str(tmp_path / "projects" / "other.qgz"))
    analyst.finish()
    project.clear()
    (tmp_path / "moved").mkdir()
    for name in ("projects", model.path.name):
        shutil.move(tmp_path / name, tmp_path / "moved")
    project.read(str(tmp_path / "moved" / "projects" / "other.qgz"))
    analyst.finish()
    assert analyst.session.model == tmp_path / "moved" / model.path.name
    assert analyst.session.report["domains"][0]["name"] == "aerial"


def test_the_engine_restarts_after_a_crash(learning):
    psutil.Process(learning.session.engine.pid).kill()
    learning.wait()
    (error,) = learning.errors()
    assert "stopped unexpectedly" in error
    learning.click(learning.dock.domains.form.add)
    learning.finish()
    assert len(learning.session.report["domains"]) == 2


def test_unloading_during_a_job_ends_the_engine(learning, model):
    engine = psutil.Process(learning.session.engine.pid)
    learning.plugin.unload()
    learning.qtbot.wait(100)
    assert not engine.is_running()
    assert not learning.desktop.toolbar.actions()
    assert len(model.report()["domains"]) == 1


def test_a_python_that_cannot_run_the_engine_is_named(analyst, model, tmp_path):
    from landlore_qgis.settings import EngineSettings

    venv.create(tmp_path / "bare")
    bare = shutil.which(
        "python", path=tmp_path / "bare" / ("Scripts" if sys.platform == "win32" else "bin")
    )
    for python, cause in ((bare, "No module named"), (tmp_path / "none", "Cannot start")):
        analyst.session.configure(EngineSettings(python=str(python)))
        analyst.wait()
        analyst.session.open(model.path)
        analyst.wait()
        error = analyst.errors()[-1]
        assert cause in error
        assert "settings" in error
    analyst.session.configure(EngineSettings())
    assert "No engine yet" in analyst.dock.model_bar.device.text()


def test_removing_a_jobs_layers_does_it_no_harm(learning):
    QgsProject.instance().removeAllMapLayers()
    learning.finish()
    assert len(learning.session.report["domains"]) == 2
