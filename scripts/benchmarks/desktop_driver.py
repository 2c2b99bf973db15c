"""Runs inside the QGIS desktop, and times the plugin's jobs. See desktop.py beside it."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import qgis.utils
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsGeometry,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QDesktopServices

from driving import FOLDER, Wait, click_through, drive, new_project, open_dock, pause, zoom_to

VIEW, SQUARE, FIRST_LABELS, EDITS = 1024, 12, 20, 12


class Pulse:
    """The longest gap between the beats of a timer, for each job."""

    def __init__(self) -> None:
        self.stalls: dict[str, float] = {}
        self.job, self._last, self._timer = "", time.perf_counter(), QTimer()
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._beat)
        self._timer.start(5)

    def _beat(self) -> None:
        gap, self._last = time.perf_counter() - self._last, time.perf_counter()
        if self.job:
            self.stalls[self.job] = max(self.stalls.get(self.job, 0), 1000 * gap)


def start_up_ms() -> float:
    return 1000 * QgsApplication.profiler().profileTime("Load plugins/landlore_qgis", "startup")


def job() -> Iterator[Wait]:
    iface, pulse, rng = qgis.utils.iface, Pulse(), np.random.default_rng(0)
    canvas = iface.mapCanvas()
    times: dict[str, Any] = {"start": start_up_ms(), "edits": []}
    QDesktopServices.openUrl = lambda _: None
    new_project("benchmark", 1800, 1250)
    dock = open_dock()
    form, session = dock.domains.form, dock.session
    image = QgsProject.instance().addMapLayer(QgsRasterLayer(str(FOLDER / "images.tif"), "image"))
    masks = gdal.Open(str(FOLDER / "masks.tif")).ReadAsArray()

    def box(left: int, top: int, side: int) -> QgsRectangle:
        size, whole = image.rasterUnitsPerPixelX(), image.extent()
        west, north = whole.xMinimum() + left * size, whole.yMaximum() - top * size
        return QgsRectangle(west, north - side * size, west + side * size, north)

    def draw() -> None:
        left, top = rng.integers(VIEW - SQUARE, size=2).tolist()
        shape = QgsGeometry.fromRect(box(left, top, SQUARE))
        values = {labels.fields().lookupField("class"): f"class {masks[top, left]}"}
        labels.addFeature(QgsVectorLayerUtils.createFeature(labels, shape, values))

    def change() -> None:
        labels.changeGeometry(
            min(labels.allFeatureIds()), QgsGeometry.fromRect(box(300, 300, SQUARE))
        )

    def redrawn(edit: Callable[[], object]) -> Iterator[Wait]:
        """The time runs until the canvas has drawn the new preview."""
        moments = [time.perf_counter()]
        shown = form.preview.shown.connect(lambda: moments.append(0))
        drawn = canvas.mapCanvasRefreshed.connect(
            lambda: moments.append(time.perf_counter()) if len(moments) == 2 else None
        )
        edit()
        yield lambda: len(moments) > 2
        form.preview.disconnect(shown)
        canvas.disconnect(drawn)
        times["edits"].append(moments[2] - moments[0])
        yield pause(300)

    def run(name: str, button: Any) -> Iterator[Wait]:
        pulse.job = name
        yield from click_through(dock, button)
        yield pause(500)
        pulse.job = ""

    yield pause(500)
    pulse.job = "starting the engine"
    yield lambda: session.idle
    pulse.job = ""
    zoom_to([image])
    form.drawing.start.click()
    labels = form.labels.currentLayer()
    canvas.setFixedSize(VIEW, VIEW)
    yield pause(500)
    canvas.setExtent(box(0, 0, VIEW))
    for _ in range(FIRST_LABELS):
        draw()
    yield pause(500)
    pulse.job = "preview"
    yield from redrawn(form.preview.box.click)
    times["first"] = times["edits"].pop()
    for edit in [draw, change, lambda: labels.deleteFeature(min(labels.allFeatureIds())), draw] * (
        EDITS // 4
    ):
        yield from redrawn(edit)

    yield from run("suggestions", form.next_places.find)
    yield from run("learning", form.add)
    dock.tabs.setCurrentIndex(1)
    for choice in (dock.map.confidence, dock.map.polygons):
        choice.click()
    dock.map.area.setCurrentIndex(1)
    yield pause(300)
    yield from run("mapping", dock.map.start)
    dock.tabs.setCurrentIndex(2)
    yield pause(300)
    yield from run("hold-out", dock.forgetting.holdout)
    yield from run("report", dock.forgetting.open_report)
    (FOLDER / "times.json").write_text(json.dumps({**times, "stalls": pulse.stalls}))


drive(job())
