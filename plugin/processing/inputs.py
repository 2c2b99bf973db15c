"""The parameters that name imagery and labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
)

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from .algorithm import Algorithm, Values

if TYPE_CHECKING:
    from ..layers.imagery import Imagery
    from ..layers.lessons import Inputs

DOUBLE, FOLDER = (
    Qgis.ProcessingNumberParameterType.Double,
    Qgis.ProcessingFileParameterBehavior.Folder,
)
RASTERS, POLYGONS = Qgis.ProcessingSourceType.Raster, Qgis.ProcessingSourceType.VectorPolygon


class TakesImagery(Algorithm):
    def declare_imagery(self) -> None:
        self.add(QgsProcessingParameterRasterLayer("IMAGE", tr("Imagery"), optional=True))
        self.add(
            QgsProcessingParameterFile(
                "PRODUCTS", tr("Or a Sentinel-2 or Landsat folder"), FOLDER, optional=True
            ),
            tr("A product's folder, or one that holds several. Their own masks apply."),
        )
        for name, title, about in (
            ("IMAGES", tr("Further images"), tr("They are learnt together, or give one mosaic.")),
            ("BANDS", tr("Further bands"), tr("If each band is a file: the others, in order.")),
            ("EXTRA", tr("Extra layers"), tr("Such as a DEM. They are warped to the imagery.")),
        ):
            several = QgsProcessingParameterMultipleLayers(name, title, RASTERS, optional=True)
            self.add(several, about, advanced=True)
        mask = QgsProcessingParameterMapLayer("MASK", tr("Mask"), None, True, [RASTERS, POLYGONS])
        self.add(mask, tr("A raster or polygons of what to leave out."), advanced=True)
        band = QgsProcessingParameterNumber("MASK_BAND", tr("Mask band"), optional=True, minValue=0)
        self.add(band, tr("A band of the mask, or else of the image itself."), advanced=True)
        for name, title, about in (
            (
                "MASK_VALUES",
                tr("Values to leave out"),
                tr("As 3 8 9, scl or qa_pixel; else not 0."),
            ),
            ("USE_BANDS", tr("Bands to use"), tr("In the domain's order, as 3 2 1 or B04 B03.")),
        ):
            self.add(QgsProcessingParameterString(name, title, optional=True), about, advanced=True)
        for name, title, about in (
            ("SCALE", tr("Scale"), tr("Stored values are multiplied by this.")),
            ("OFFSET", tr("Offset"), tr("This is then added.")),
            ("PIXEL_SIZE", tr("Pixel size for web layers (m)"), tr("QGIS exports them at this.")),
        ):
            number = QgsProcessingParameterNumber(name, title, DOUBLE, optional=True)
            self.add(number, about, advanced=True)

    def imagery(self, values: Values, context: QgsProcessingContext) -> Imagery:
        from ..layers.imagery import Imagery

        first = self.parameterAsRasterLayer(values, "IMAGE", context)
        products = self.path(values, "PRODUCTS", context)
        if first is None and not products:
            raise InputError(self.invalidRasterError(values, "IMAGE"))
        images, bands, extra = (
            self.parameterAsLayerList(values, name, context)
            for name in ("IMAGES", "BANDS", "EXTRA")
        )
        if sum(map(bool, (images, bands, products))) > 1 or (products and first is not None):
            raise InputError(tr("Choose a folder, or imagery with either further images or bands."))
        details = {
            "extra": extra or None,
            "mask": self.parameterAsLayer(values, "MASK", context),
            "mask_band": self.parameterAsInt(values, "MASK_BAND", context) or None,
            "mask_values": self.parameterAsString(values, "MASK_VALUES", context) or None,
            "bands": self.parameterAsString(values, "USE_BANDS", context) or None,
            **{name.lower(): self.number(values, name, context) for name in ("SCALE", "OFFSET")},
        }
        return Imagery(
            [] if products else [first, *images, *bands],
            bool(bands),
            abs(self.number(values, "PIXEL_SIZE", context) or 0) or None,
            {name: value for name, value in details.items() if value is not None},
            products,
        )


class TakesLabels(TakesImagery):
    def declare_lesson(self) -> None:
        self.declare_imagery()
        self.add(QgsProcessingParameterVectorLayer("LABELS", tr("Labels"), optional=True))
        self.add(
            QgsProcessingParameterField("FIELD", tr("Class field"), None, "LABELS", optional=True),
            tr("If it is left empty, the field that looks most like one is taken."),
        )
        self.add(
            QgsProcessingParameterRasterLayer(
                "LABEL_RASTER", tr("Or a label raster"), optional=True
            )
        )
        self.add(
            QgsProcessingParameterVectorLayer(
                "WITHIN", tr("Fully checked areas"), [POLYGONS], optional=True
            ),
            tr("All that is not labelled in them is background, and no class field is needed."),
        )
        self.add(
            QgsProcessingParameterFile(
                "FOLDER", tr("Or class folders of scenes"), FOLDER, optional=True
            ),
            tr("In place of imagery and labels: a subfolder of images for each class."),
            advanced=True,
        )
        self.add(
            QgsProcessingParameterFile(
                "CLASSES", tr("Class names"), extension="json", optional=True
            ),
            tr('Names for numbered classes, such as {"1": "water"}'),
            advanced=True,
        )

    def run_lesson(
        self,
        kind: Callable[..., Any],
        inputs: Inputs,
        feedback: QgsProcessingFeedback,
        **options: Any,
    ) -> Any:
        """The log first states the size of any export."""
        from ..engine.job import Job

        self.run_job(Job.measuring(inputs), feedback)
        return self.run_request(kind, inputs, feedback, **options)

    def lesson(self, values: Values, context: QgsProcessingContext) -> Inputs:
        from ..layers.labels import likely_class_field
        from ..layers.lessons import lesson_inputs

        classes = self.path(values, "CLASSES", context)
        named = {"classes": classes} if classes else {}
        if folder := self.path(values, "FOLDER", context):
            return lambda _: {"image": folder, **named}
        vector = self.parameterAsVectorLayer(values, "LABELS", context)
        raster = self.parameterAsRasterLayer(values, "LABEL_RASTER", context)
        if (vector is None) == (raster is None):
            raise InputError(tr("Choose either labels or a label raster."))
        field = self.parameterAsString(values, "FIELD", context)
        within = self.parameterAsVectorLayer(values, "WITHIN", context)
        if vector is not None:
            field = field or likely_class_field(vector, optional=within is not None)
        labels = raster if vector is None else vector
        inputs = lesson_inputs(self.imagery(values, context), labels, field, within)
        return lambda handover: inputs(handover) | named
