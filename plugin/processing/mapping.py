"""The algorithms that map."""

from __future__ import annotations

from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
    QgsProcessingParameterVectorLayer,
)

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from .algorithm import Values
from .inputs import DOUBLE, POLYGONS, TakesImagery


class Mapping(TakesImagery):
    task: ClassVar[str]

    def declare_area(self) -> None:
        self.declare_imagery()
        self.add(
            QgsProcessingParameterString("DOMAIN", tr("Domain name"), optional=True),
            tr("If it is left empty, the domain is chosen automatically."),
        )
        self.add(QgsProcessingParameterExtent("EXTENT", tr("Only this extent"), optional=True))
        self.add(
            QgsProcessingParameterVectorLayer(
                "INSIDE", tr("Only inside these polygons"), [POLYGONS], optional=True
            )
        )
        self.add(
            QgsProcessingParameterString("SCHEDULER", tr("Dask cluster"), optional=True),
            tr("A scheduler's address. Its workers must find the imagery under the same paths."),
            advanced=True,
        )
        self.addOutput(QgsProcessingOutputString("OUTPUT_DOMAIN", tr("Domain name")))

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        from ..layers.extents import Extent
        from ..layers.labels import VectorInput
        from ..layers.lessons import mapping_inputs

        imagery, box = (
            self.imagery(values, context),
            self.parameterAsExtent(values, "EXTENT", context),
        )
        polygons = self.parameterAsVectorLayer(values, "INSIDE", context)
        if polygons is not None and not box.isNull():
            raise InputError(tr("Choose either an extent or polygons."))
        area: Extent | VectorInput | None = None
        if polygons is not None:
            area = VectorInput(polygons, None)
        elif imagery.layers:
            crs = imagery.layers[0].crs()
            area = Extent.around(list(map(Extent.of, imagery.layers)), crs)
            if not box.isNull():
                area = Extent(self.parameterAsExtent(values, "EXTENT", context, crs), crs)
        elif not box.isNull():
            raise InputError(tr("For a folder, choose polygons in place of an extent."))
        self._inputs = mapping_inputs(imagery, area)
        self.options: Values = {
            "domain": self.parameterAsString(values, "DOMAIN", context).strip() or None,
            "output": self.path(values, "OUTPUT", context),
            "scheduler": self.parameterAsString(values, "SCHEDULER", context).strip() or None,
            "overwrite": True,  # as everywhere in Processing, whose dialogs ask
        }

    def predict(self, feedback: QgsProcessingFeedback) -> Any:
        from ..bundled.landlore import tables
        from ..bundled.landlore.requests import ForecastRequest, PredictRequest, ReportRequest
        from ..engine.job import Job

        if self.run_job(Job.of(ReportRequest()), feedback)[0]["task"] != self.task:
            raise InputError(
                tr(
                    "This model is for the other task. Use Segment for a class for each pixel, "
                    "and Label scenes for scene labels."
                )
            )
        forecast = self.run_request(ForecastRequest, self._inputs, feedback, True, **self.options)
        feedback.pushInfo(tables.expected_mapping(forecast))
        return self.run_request(PredictRequest, self._inputs, feedback, **self.options)


class Segment(Mapping):
    key, title, task = "segment", tr("Segment"), "segment"
    help = tr(
        "Gives each pixel of a raster a class, with one of a model's domains. The map is a GeoTIFF "
        "on the raster's own grid; several images give one mosaic.\n"
        "The confidence is each pixel's chance of being right, in percent, as measured on labels "
        "that were not trained on. Among the polygons, an area smaller than the minimum joins its "
        "largest neighbour."
    )

    def declare(self) -> None:
        self.declare_area()
        extra = {"optional": True, "createByDefault": False}
        self.add(
            QgsProcessingParameterNumber(
                "MIN_AREA", tr("Smallest polygon (m²)"), DOUBLE, optional=True, minValue=0
            ),
            tr("If it is left empty, 25 pixels."),
        )
        self.add(
            QgsProcessingParameterNumber(
                "THRESHOLD", tr("Threshold for a target"), optional=True, minValue=0, maxValue=100
            ),
            tr("The score from which a pixel is the target. If it is left empty, 50."),
            advanced=True,
        )
        self.add(QgsProcessingParameterRasterDestination("OUTPUT", tr("Map")))
        self.add(QgsProcessingParameterRasterDestination("CONFIDENCE", tr("Confidence"), **extra))
        self.add(
            QgsProcessingParameterVectorDestination("POLYGONS", tr("Polygons"), POLYGONS, **extra)
        )
        self.add(QgsProcessingParameterRasterDestination("SCORES", tr("Target's scores"), **extra))
        self.add(
            QgsProcessingParameterFileDestination("AREAS", tr("Area by class"), "*.csv", **extra)
        )

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        super().take(values, context)
        for name in ("CONFIDENCE", "POLYGONS", "SCORES", "AREAS"):
            self.options[name.lower()] = self.path(values, name, context)
        self.options["min_area"] = self.number(values, "MIN_AREA", context)
        self.options["threshold"] = self.parameterAsInt(values, "THRESHOLD", context) or None

    def work(self, feedback: QgsProcessingFeedback) -> Values:
        from ..bundled.landlore import tables
        from ..bundled.landlore.requests import DEFAULT_THRESHOLD
        from ..layers.styles import (
            style_confidence,
            style_map,
            style_polygons,
            style_scores,
            target_in,
        )

        result, threshold = self.predict(feedback), self.options["threshold"] or DEFAULT_THRESHOLD
        ((domain, legend),), (file,) = result["legends"].items(), result["files"]
        self.log_table(tables.area_table(file), feedback)
        if "accuracy" in file:
            feedback.pushInfo(file["accuracy"])
        colours = {entry["name"]: entry["colour"] for entry in legend}
        styles = {
            "output": lambda layer: style_map(layer, legend),
            "confidence": style_confidence,
            "polygons": lambda layer: style_polygons(layer, "class", colours),
            "scores": lambda layer: style_scores(layer, target_in(legend), threshold),
            "areas": lambda _: None,
        }
        written = {name: self.options[name] for name in styles if self.options[name]}
        self.styles = {path: styles[name] for name, path in written.items()}
        return {"OUTPUT_DOMAIN": domain, **{name.upper(): path for name, path in written.items()}}


class LabelScenes(Mapping):
    key, title, task = "labelscenes", tr("Label scenes"), "scene"
    help = tr(
        "Cuts a raster into a grid, and gives each cell a label with a scene model. Each cell has "
        "its label, domain, confidence and runner-up."
    )

    def declare(self) -> None:
        self.declare_area()
        self.add(
            QgsProcessingParameterNumber(
                "CHIP", tr("Scene size (pixels)"), optional=True, minValue=0
            ),
            tr("If it is left empty, as much ground as the scenes that were learnt."),
        )
        self.add(QgsProcessingParameterVectorDestination("OUTPUT", tr("Scenes"), POLYGONS))

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        super().take(values, context)
        self.options["chip"] = self.parameterAsInt(values, "CHIP", context) or None

    def work(self, feedback: QgsProcessingFeedback) -> Values:
        from ..layers.styles import style_grid

        result, path = self.predict(feedback), self.options["output"]
        self.styles = {path: lambda layer: style_grid(layer, result["legends"])}
        return {"OUTPUT": path, "OUTPUT_DOMAIN": result["files"][0]["domain"]}
