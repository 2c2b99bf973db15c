"""Runs inside the QGIS desktop, and times the dock and Processing. See interfaces.py beside it."""

import json
import time
from collections.abc import Iterator
from typing import Any

import processing
from qgis.core import QgsProject, QgsRasterLayer
from qgis.PyQt.QtGui import QDesktopServices

from driving import FOLDER, PLAN, Wait, drive, new_project, open_dock, pause, zoom_to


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
        button.click()
        yield lambda: session.idle
        times[f"dock {name}"] = time.perf_counter() - began

    for side in PLAN["sides"]:
        session.open(FOLDER / f"{side}.landlore")
        form.imagery.combo.setLayer(layer(f"{side} learnt", "images"))
        form.labels.setLayer(layer(f"{side} learnt", "masks"))
        yield from click(f"{side} add", form.add)
        dock.map.raster.combo.setLayer(mapped := layer(f"{side} mapped", "images"))
        zoom_to([mapped])
        yield from click(f"{side} predict", dock.map.start)
        yield from click(f"{side} predict again", dock.map.start)
        yield from click(f"{side} report", dock.forgetting.open_report)

    for side in PLAN["sides"]:

        def files(name: str, side: int = side) -> dict[str, str]:
            folder = FOLDER / f"{side} {name}"
            return {"IMAGE": str(folder / "images.tif"), "LABEL_RASTER": str(folder / "masks.tif")}

        for verb, algorithm, values in (
            ("add", "adddomain", {"DOMAIN": "a", **files("learnt")}),
            (
                "predict",
                "segment",
                {"IMAGE": files("mapped")["IMAGE"], "OUTPUT": "TEMPORARY_OUTPUT"},
            ),
            ("evaluate", "evaluate", files("scored")),
            ("report", "report", {"OUTPUT": "TEMPORARY_OUTPUT"}),
        ):
            began = time.perf_counter()
            processing.run(
                f"landlore:{algorithm}", {"MODEL": str(FOLDER / f"{side} model"), **values}
            )
            times[f"Processing {side} {verb}"] = time.perf_counter() - began
    (FOLDER / "times.json").write_text(json.dumps(times))


drive(job())
