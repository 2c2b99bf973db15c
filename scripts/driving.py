"""For drivers that run inside the QGIS desktop. A job yields what it waits for. See desktop.py."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import qgis.utils
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsContrastEnhancement,
    QgsProject,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
)
from qgis.PyQt.QtCore import QDeadlineTimer, QTimer
from qgis.PyQt.QtWidgets import QDockWidget, QMessageBox

Wait = Callable[[], bool]

PLAN = json.loads(os.environ["LANDLORE_PLAN"])
FOLDER = Path(PLAN["folder"])
POLL_MS = 20

_errors: list[str] = []


def say(text: str, stream: int = 1) -> None:
    os.write(stream, f"{text}\n".encode())  # QGIS redirects sys.stdout


def pause(milliseconds: int) -> Wait:
    return QDeadlineTimer(milliseconds).hasExpired


def new_project(name: str, width: int, height: int) -> None:
    window = qgis.utils.iface.mainWindow()
    window.showNormal()
    window.resize(width, height)
    for panel in window.findChildren(QDockWidget):
        panel.setVisible(panel.objectName() == "Layers")
    qgis.utils.iface.newProject()
    QgsProject.instance().write(str(FOLDER / f"{name}.qgz"))


def open_dock() -> Any:
    """From now on, an error in the dock ends the job."""
    plugin = qgis.utils.plugins["landlore_qgis"]
    plugin.action.trigger()

    def hear(message: str, level: Qgis.MessageLevel) -> None:
        say(message)
        if level == Qgis.MessageLevel.Critical:
            _errors.append(message)

    plugin.dock.session.said.connect(hear)
    return plugin.dock


def click_through(dock: Any, button: Any) -> Iterator[Wait]:
    """Until its job ends, agreeing to any question."""
    button.click()
    yield lambda: dock.session.idle
    for question in (box for box in dock.findChildren(QMessageBox) if box.isVisible()):
        question.button(QMessageBox.StandardButton.Ok).click()
        yield lambda: dock.session.idle


def imagery(paths: list[str], name: str) -> list[QgsRasterLayer]:
    """Band files, from blue upwards, become one layer in true colour."""
    images = [QgsRasterLayer(path, Path(path).stem) for path in paths]
    if len(images) == 1 or images[0].bandCount() > 1:
        return images
    stack = str(FOLDER / f"{name}.vrt")
    gdal.BuildVRT(stack, paths, separate=True).FlushCache()
    layer = QgsRasterLayer(stack, name)
    layer.renderer().setRedBand(3)
    layer.renderer().setBlueBand(1)
    layer.setContrastEnhancement(
        QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum,
        QgsRasterMinMaxOrigin.Limits.CumulativeCut,
    )
    return [layer]


def zoom_to(layers: list[QgsRasterLayer]) -> None:
    canvas, extent = qgis.utils.iface.mapCanvas(), layers[0].extent()
    QgsProject.instance().setCrs(layers[0].crs())
    canvas.setDestinationCrs(layers[0].crs())
    for layer in layers[1:]:
        extent.combineExtentWith(layer.extent())
    canvas.setExtent(extent.buffered(extent.width() / 50))
    canvas.refresh()


def drive(job: Iterator[Wait]) -> None:
    sys.displayhook = lambda _: None  # or QGIS prints the values of its own Python calls
    sys.excepthook = lambda *fault: _errors.append("".join(traceback.format_exception(*fault)))
    _advance(job, pause(500))


def _advance(steps: Iterator[Wait], ready: Wait) -> None:
    """Run the job a piece at a time, so that QGIS stays alive in between."""
    try:
        if _errors:
            raise RuntimeError(_errors[0])
        waiting = next(steps, None) if ready() else ready
    except Exception:
        say(traceback.format_exc(), stream=2)
        waiting = None
    if waiting is not None:
        QTimer.singleShot(POLL_MS, lambda: _advance(steps, waiting))
    elif not PLAN.get("stay"):
        for layer in qgis.utils.iface.editableLayers():
            layer.rollBack()
        QgsProject.instance().clear()  # or QGIS asks about changes and temporary files
        qgis.utils.iface.actionExit().trigger()
