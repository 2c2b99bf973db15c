"""Runs inside the QGIS desktop, and does an analyst's job through the dock. See demo.py."""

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
    QgsFillSymbol,
    QgsProject,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDeadlineTimer, Qt, QTimer
from qgis.PyQt.QtWidgets import QDialog, QDockWidget

Wait = Callable[[], bool]

PLAN = json.loads(os.environ["LANDLORE_DEMO"])
FOLDER = Path(PLAN["folder"])
WINDOW = (1440, 960)
POLL_MS = 100


def say(text: str, stream: int = 1) -> None:
    os.write(stream, f"{text}\n".encode())  # QGIS redirects sys.stdout


def pause(milliseconds: int) -> Wait:
    return QDeadlineTimer(milliseconds).hasExpired


def load(domain: dict[str, Any]) -> tuple[list[QgsRasterLayer], QgsVectorLayer]:
    paths = domain["images"]
    images = [QgsRasterLayer(path, Path(path).stem) for path in paths]
    if len(images) > 1 and images[0].bandCount() == 1:  # one layer is easier to look at
        stack = str(FOLDER / f"{domain['name']}.vrt")
        gdal.BuildVRT(stack, paths, separate=True).FlushCache()
        images = [QgsRasterLayer(stack, domain["name"])]
        images[0].renderer().setRedBand(3)
        images[0].renderer().setBlueBand(1)
        images[0].setContrastEnhancement(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum,
            QgsRasterMinMaxOrigin.Limits.CumulativeCut,
        )
    labels = QgsVectorLayer(domain["labels"], f"{domain['name']} labels")
    outline = {"style": "no", "outline_color": "white", "outline_width": "0.4"}
    labels.renderer().setSymbol(QgsFillSymbol.createSimple(outline))
    project = QgsProject.instance()
    for layer in [*images, labels]:
        layer.serverProperties().setAttribution(domain["credit"])
        project.addMapLayer(layer, addToLegend=False)
        project.layerTreeRoot().insertLayer(0, layer).setExpanded(False)
    return images, labels


def job() -> Iterator[Wait]:
    from landlore_qgis.settings import EngineSettings

    iface, project = qgis.utils.iface, QgsProject.instance()
    window, canvas = iface.mainWindow(), iface.mapCanvas()
    window.showNormal()
    window.resize(*WINDOW)
    for panel in window.findChildren(QDockWidget):
        panel.setVisible(panel.objectName() == "Layers")
    iface.newProject()
    project.write(str(FOLDER / "demo.qgz"))
    EngineSettings(python=PLAN["python"]).save()
    plugin = qgis.utils.plugins["landlore_qgis"]
    plugin.action.trigger()
    dock, errors = plugin.dock, []

    def hear(message: str, level: Qgis.MessageLevel) -> None:
        say(message)
        if level == Qgis.MessageLevel.Critical:
            errors.append(message)

    def finished() -> bool:
        if errors:
            raise RuntimeError(errors[0])
        return dock.session.idle

    def zoom_to(layers: list[QgsRasterLayer]) -> None:
        project.setCrs(layers[0].crs())
        canvas.setDestinationCrs(layers[0].crs())
        extent = layers[0].extent()
        for layer in layers[1:]:
            extent.combineExtentWith(layer.extent())
        canvas.setExtent(extent.buffered(extent.width() / 50))
        canvas.refresh()

    dock.session.said.connect(hear)
    imagery = []
    for domain in PLAN["domains"]:
        images, labels = load(domain)
        imagery.append(images)
        yield pause(300)  # QGIS zooms to a project's first layer
        zoom_to(images)
        dock.tabs.setCurrentIndex(0)
        dock.domains.form.imagery.choose(images)
        dock.domains.form.labels.setLayer(labels)
        dock.domains.form.field.setField(domain["field"])
        dock.domains.form.name.setText(domain["name"])
        dock.domains.form.add.click()
        yield finished
        dock.tabs.setCurrentIndex(1)
        dock.map.start.click()
        yield finished
        yield pause(0 if PLAN["brief"] else 1000)

    zoom_to(imagery[0])
    dock.tabs.setCurrentIndex(2)
    dock.forgetting.domain.setCurrentIndex(0)
    say("Comparing analytic, DILRS and fine-tuning on these domains. This takes a few minutes.")
    comparison = dock.forgetting.comparison
    comparison.start.click()
    dialog = comparison.findChild(QDialog)
    dialog.preset.setCurrentText("quick")
    dialog.changes.setText("epochs=1 steps=1 batch=2" if PLAN["brief"] else "epochs=4")
    if PLAN["brief"]:
        dialog.list.item(0).setCheckState(Qt.CheckState.Unchecked)
    dialog.accept()
    yield finished
    iface.messageBar().clearWidgets()
    project.write()
    yield pause(1500)
    yield lambda: not canvas.isDrawing()
    window.grab().save(str(FOLDER / "screenshot.png"))
    dock.session.said.disconnect(hear)
    project.setDirty(False)


def advance(steps: Iterator[Wait], ready: Wait) -> None:
    """Run the job a piece at a time, so that QGIS stays alive in between."""
    try:
        waiting = next(steps, None) if ready() else ready
    except Exception:
        say(traceback.format_exc(), stream=2)
        waiting = None
    if waiting is not None:
        QTimer.singleShot(POLL_MS, lambda: advance(steps, waiting))
    elif not PLAN["stay"]:
        QgsProject.instance().clear()  # or QGIS asks about changes and temporary files
        qgis.utils.iface.actionExit().trigger()


sys.displayhook = lambda _: None  # or QGIS prints the values of its own Python calls
advance(job(), pause(500))
