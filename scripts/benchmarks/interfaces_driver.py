"""Runs inside the QGIS desktop, and times the dock and Processing. See interfaces.py beside it."""

import json
import time
from collections.abc import Iterator
from typing import Any

import processing
from qgis.core import QgsProcessing, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtGui import QDesktopServices

from driving import FOLDER, PLAN, Wait, click_through, drive, new_project, open_dock, pause, zoom_to

TEMPORARY = QgsProcessing.TEMPORARY_OUTPUT


def job() -> Iterator[Wait]:
    QDesktopServices.openUrl = lambda _: None
    new_project("benchmark", 1400, 1000)
    began, dock = time.perf_counter(), open_dock()
    form, session = dock.domains.form, dock.session
    yield lambda: session.idle
    times = {"dock, starting the engine": time.perf_counter() - began}

    def layer(name: str, kind: str) -> Any:
        return QgsProject.instance().addMapLayer(
            QgsRasterLayer(str(FOLDER / name / f"{kind}.tif"), kind)
        )

    def click(name: str, button: Any) -> Iterator[Wait]:
        yield pause(1000)
        began = time.perf_counter()
        yield from click_through(dock, button)
        times[f"dock {name}"] = time.perf_counter() - began

    for side in PLAN["sides"]:
        session.open(FOLDER / f"{side}.landlore")
        yield lambda: session.idle
        form.kind.setCurrentIndex(0)
        form.imagery.combo.setLayer(learnt := layer(f"{side} learnt", "images"))
        form.labels.setLayer(layer(f"{side} learnt", "masks"))
        yield from click(f"{side} add", form.add)
        dock.map.raster.combo.setLayer(mapped := layer(f"{side} mapped", "images"))
        zoom_to([mapped])
        yield from click(f"{side} predict", dock.map.start)
        yield from click(f"{side} predict again", dock.map.start)
        for box in (boxes := (dock.map.confidence, dock.map.polygons)):
            box.setChecked(True)
        yield from click(f"{side} trace", dock.map.start)
        for box in boxes:
            box.setChecked(False)
        points = QgsVectorLayer(str(FOLDER / f"{side} learnt" / "points.gpkg"), "points")
        form.imagery.combo.setLayer(learnt)
        form.labels.setLayer(QgsProject.instance().addMapLayer(points))
        yield from click(f"{side} review", form.review.check)
        yield from click(f"{side} suggest", form.next_places.find)
        yield from click(f"{side} holdout", dock.forgetting.holdout)
        yield from click(f"{side} report", dock.forgetting.open_report)
        session.open(FOLDER / f"{side} scenes.landlore")
        yield lambda: session.idle
        form.kind.setCurrentIndex(1)
        form.chip.setValue(PLAN["chip"])
        yield from click(f"{side} add scenes", form.add)
        dock.map.raster.combo.setLayer(mapped)
        yield from click(f"{side} label scenes", dock.map.start)

    for side in PLAN["sides"]:

        def files(name: str, side: int = side) -> dict[str, str]:
            folder = FOLDER / f"{side} {name}"
            return {"IMAGE": str(folder / "images.tif"), "LABEL_RASTER": str(folder / "masks.tif")}

        image = {"IMAGE": files("mapped")["IMAGE"], "OUTPUT": TEMPORARY}
        points = {"IMAGE": files("learnt")["IMAGE"]}
        points["LABELS"] = str(FOLDER / f"{side} learnt" / "points.gpkg")
        scenes = {"MODEL": str(FOLDER / f"{side} scene model")}
        chips = {"DOMAIN": "a", "TASK": 2, "CHIP": PLAN["chip"]}
        jobs: dict[str, tuple[str, dict[str, Any]]] = {
            "add": ("adddomain", {"DOMAIN": "a", **files("learnt")}),
            "predict": ("segment", image),
            "trace": ("segment", {**image, "CONFIDENCE": TEMPORARY, "POLYGONS": TEMPORARY}),
            "evaluate": ("evaluate", files("scored")),
            "review": ("review", {**points, "OUTPUT": TEMPORARY}),
            "report": ("report", {"OUTPUT": TEMPORARY}),
            "add scenes": ("adddomain", {**scenes, **points, **chips}),
            "label scenes": ("labelscenes", {**scenes, **image}),
        }
        for name, (algorithm, values) in jobs.items():
            began = time.perf_counter()
            processing.run(
                f"landlore:{algorithm}", {"MODEL": str(FOLDER / f"{side} model"), **values}
            )
            times[f"Processing {side} {name}"] = time.perf_counter() - began
    (FOLDER / "times.json").write_text(json.dumps(times))


drive(job())
