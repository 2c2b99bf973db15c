import importlib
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


@pytest.fixture
def analyst(qtbot, package, tmp_path):
    QgsSettings().remove("landlore")
    QgsSettings().setValue("landlore/python", sys.executable)
    QgsProject.instance().write(str(tmp_path / "coast.qgz"))
    desktop = Desktop()
    analyst = Analyst(qtbot, desktop, package.classFactory(desktop))
    yield analyst
    if analyst.plugin.dock is not None:
        analyst.plugin.unload()
    QgsProject.instance().clear()
    desktop.window.close()
    desktop.window.deleteLater()
