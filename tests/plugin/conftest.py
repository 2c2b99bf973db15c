import importlib
import os
import sys

import pytest
from qgis.core import QgsApplication, QgsProject, QgsSettings
from qgis.gui import QgsGui
from qgis.PyQt.QtCore import QSettings

from analyst import Analyst, Desktop
from package import PLUGIN, stage


@pytest.fixture(scope="session")
def qapp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    application = QgsApplication([], True, str(folder))
    application.initQgis()
    QgsGui.editorWidgetRegistry().initEditors()
    return application


@pytest.fixture(scope="session")
def package(qapp, tmp_path_factory):
    """The plugin as its zip lays it out."""
    sys.path.insert(0, str(stage(tmp_path_factory.mktemp("plugins")).parent))
    return importlib.import_module(PLUGIN)


class Workers:
    """Passes the engine's process on to the next test, which spares importing torch again.

    A test may still kill or close it. One that asks for another Python or environment, or calls
    `session.configure`, gets a new process.
    """

    def __init__(self, start):
        self._start, self._spare, self._setups = start, None, {}

    def take(self, python):
        setup = python, {**os.environ, "PYTEST_CURRENT_TEST": ""}
        spare = self._spare
        if spare and self._setups[spare] == setup and spare.process.poll() is None:
            self._spare = None
            return spare
        worker = self._start(python)
        self._setups[worker] = setup
        return worker

    def keep(self, engine):
        if engine.pid is not None:
            self.close()
            self._spare, engine._worker = engine._worker, None

    def close(self):
        if self._spare:
            self._spare.stop(patience=0)


@pytest.fixture(scope="session")
def workers(package):
    from landlore_qgis.engine.process import _Worker

    yield (workers := Workers(_Worker))
    workers.close()


@pytest.fixture
def analyst(qtbot, package, workers, tmp_path, monkeypatch):
    monkeypatch.setattr(f"{PLUGIN}.engine.process._Worker", workers.take)
    QgsSettings().remove("landlore")
    QgsSettings().setValue("landlore/python", sys.executable)
    QgsProject.instance().write(str(tmp_path / "coast.qgz"))
    desktop = Desktop()
    analyst = Analyst(qtbot, desktop, package.classFactory(desktop))
    yield analyst
    if analyst.plugin.dock is not None:
        if analyst.session.task is None:
            analyst.wait()  # it may still be warming up
            workers.keep(analyst.session.engine)
        analyst.plugin.unload()
    QgsProject.instance().clear()
    desktop.window.close()
    desktop.window.deleteLater()
