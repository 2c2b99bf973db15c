"""Runs inside the QGIS desktop, and follows the tutorial by mouse and keys. See tutorial.py."""

from collections.abc import Iterator
from typing import Any

import pyplugin_installer
import qgis.utils
from qgis.core import QgsFeatureRequest, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QPoint, Qt, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication

from driving import FOLDER, PLAN, Wait, drive, imagery, new_project, open_dock, pause, say, zoom_to

MIN_SIDE = 6  # on screen; a smaller polygon cannot be clicked around


class Browser(QObject):
    @pyqtSlot(QUrl)  # type: ignore[untyped-decorator]
    def open(self, address: QUrl) -> None:
        say(f"The report is {address.toLocalFile()}")


def screen(name: str) -> Iterator[Wait]:
    yield pause(700)
    yield lambda: not qgis.utils.iface.mapCanvas().isDrawing()
    qgis.utils.iface.mainWindow().grab().save(str(FOLDER / f"{name}.png"))


def install(dock: Any) -> Iterator[Wait]:
    panel = dock.model_bar.installer
    yield lambda: panel.install.isEnabled()
    yield from screen("install")
    if PLAN["python"]:
        dock.session.configure(dock.session.settings.with_python(PLAN["python"]))
    for _ in range(2):  # it asks again if the download turns out larger than it said
        if not dock.session.settings.python:
            panel.install.click()
            yield pause(4000)
            yield from screen("installing")
            yield lambda: panel.task is None
    yield lambda: dock.session.idle


def trace(dock: Any) -> Iterator[Wait]:
    canvas, palette = qgis.utils.iface.mapCanvas(), dock.domains.form.drawing
    source, view = QgsVectorLayer(PLAN["labels"]), canvas.mapSettings()
    request = QgsFeatureRequest().setDestinationCrs(view.destinationCrs(), view.transformContext())
    for feature in source.getFeatures(request):
        name, shape = feature[PLAN["field"]], feature.geometry().convexHull()
        if (
            min(shape.boundingBox().width(), shape.boundingBox().height())
            < MIN_SIDE * view.mapUnitsPerPixel()
        ):
            continue
        listed = [palette.list.item(row).text()[3:] for row in range(palette.list.count())]
        if name in listed[:9]:
            QTest.keyClick(canvas, str(listed.index(name) + 1))
        else:
            QTest.keyClicks(palette.new_class, name)
            QTest.keyClick(palette.new_class, Qt.Key.Key_Return)
        corners = [view.mapToPixel().transform(point) for point in shape.asPolygon()[0][:-1]]
        clicks = [(Qt.MouseButton.LeftButton, corner) for corner in corners]
        for button, at in [*clicks, (Qt.MouseButton.RightButton, corners[-1])]:
            QTest.mouseClick(canvas.viewport(), button, pos=QPoint(round(at.x()), round(at.y())))
        yield pause(50)


def job() -> Iterator[Wait]:
    iface, project, browser = qgis.utils.iface, QgsProject.instance(), Browser()
    QDesktopServices.setUrlHandler("file", browser, "open")
    new_project("tutorial", 1280, 860)
    pyplugin_installer.instance().installFromZipFile(PLAN["zip"])
    dock = open_dock()
    form, session = dock.domains.form, dock.session
    yield from install(dock)

    layers = project.addMapLayers(imagery(PLAN["image"], "imagery"))
    yield pause(500)
    iface.messageBar().clearWidgets()
    zoom_to(layers)
    yield from screen("imagery")
    QApplication.setActiveWindow(iface.mainWindow())  # there may be no window manager
    form.drawing.start.click()
    form.preview.box.click()
    yield pause(500)
    yield from trace(dock)
    yield pause(500)
    yield lambda: session.idle and not form.preview.status.text().endswith("…")
    yield from screen("label")
    form.next_places.find.click()
    yield lambda: session.idle
    form.next_places.list.setCurrentRow(0)
    yield pause(500)
    yield lambda: session.idle
    dock.tabs.widget(0).ensureWidgetVisible(form.add)
    yield from screen("next")

    zoom_to(layers)
    iface.actionSaveActiveLayerEdits().trigger()
    iface.actionToggleEditing().trigger()
    form.add.click()
    yield pause(1500)
    yield from screen("train")
    yield lambda: session.idle
    dock.tabs.setCurrentIndex(1)
    dock.map.confidence.click()
    dock.map.start.click()
    yield lambda: session.idle
    yield from screen("map")

    dock.tabs.setCurrentIndex(2)
    project.layerTreeRoot().findLayers()[0].setItemVisibilityChecked(False)
    for button in (dock.forgetting.holdout, dock.forgetting.open_report):
        button.click()
        yield lambda: session.idle
    yield from screen("report")
    QDesktopServices.unsetUrlHandler("file")


drive(job())
