"""Runs inside the QGIS desktop, and does an analyst's job through the dock. See demo.py."""

from collections.abc import Iterator
from typing import Any

import qgis.utils
from qgis.core import QgsFillSymbol, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDialog

from driving import FOLDER, PLAN, Wait, drive, imagery, new_project, open_dock, pause, say, zoom_to


def load(domain: dict[str, Any]) -> tuple[list[QgsRasterLayer], QgsVectorLayer]:
    images = imagery(domain["images"], domain["name"])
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
    iface, project = qgis.utils.iface, QgsProject.instance()
    window, canvas = iface.mainWindow(), iface.mapCanvas()
    new_project("demo", 1440, 960)
    dock, loaded = open_dock(), []

    def finished() -> bool:
        return dock.session.idle

    for domain in PLAN["domains"]:
        images, labels = load(domain)
        loaded.append(images)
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

    zoom_to(loaded[0])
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
    project.setDirty(False)


drive(job())
