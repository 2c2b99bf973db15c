"""The algorithm that learns."""

from __future__ import annotations

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFolder,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ..bundled.landlore.language import tr
from .algorithm import Values
from .inputs import DOUBLE, TakesLabels

TASKS = {
    None: tr("As the model; for a new one, pixels"),
    "segment": tr("A class for each pixel"),
    "scene": tr("Scene labels"),
}


class AddDomain(TakesLabels):
    key, title = "adddomain", tr("Add domain")
    help = tr(
        "Teaches a model a new domain (a sensor, region or season) from imagery and labels, or "
        "extends one that it has. A model folder that is new or empty becomes a new model.\n"
        "Part of the labels is held out, and all domains are scored again. In the model designer, "
        "give this algorithm's model output to the next one, so that they run in order."
    )

    def declare(self) -> None:
        self.add(QgsProcessingParameterString("DOMAIN", tr("Domain name")))
        self.declare_lesson()
        self.add(QgsProcessingParameterBoolean("EXTEND", tr("Extend a domain that exists"), False))
        for parameter in (
            QgsProcessingParameterEnum("TASK", tr("Learn"), list(TASKS.values()), defaultValue=0),
            QgsProcessingParameterNumber(
                "HOLDOUT", tr("Hold-out (%)"), DOUBLE, 20, minValue=0, maxValue=50
            ),
            QgsProcessingParameterNumber(
                "RESOLUTION", tr("Working resolution (m), if not automatic"), DOUBLE, optional=True
            ),
            QgsProcessingParameterNumber(
                "CHIP", tr("Scene size (pixels)"), optional=True, minValue=0
            ),
            QgsProcessingParameterString(
                "STRATEGY", tr("Strategy of a new model, such as dilrs"), optional=True
            ),
            QgsProcessingParameterString(
                "BACKBONE_SIZE", tr("Backbone of a new model: small or large"), optional=True
            ),
            QgsProcessingParameterString("PRESET", tr("Preset: quick or paper"), optional=True),
            QgsProcessingParameterString(
                "SETTINGS", tr("Settings, such as epochs=20"), optional=True
            ),
            QgsProcessingParameterNumber("SEED", tr("Seed"), defaultValue=0, minValue=0),
        ):
            self.add(parameter, advanced=True)
        self.addOutput(QgsProcessingOutputFolder("OUTPUT_MODEL", tr("Model folder")))
        self.addOutput(QgsProcessingOutputString("OUTPUT_DOMAIN", tr("Domain name")))
        self.addOutput(QgsProcessingOutputNumber("SCORE", tr("Score, from 0 to 1")))

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        from ..bundled.landlore.requests import typed_settings
        from ..layers.palette import colours_of
        from ..layers.rasters import chosen_colour_bands

        def text(name: str) -> str:
            return self.parameterAsString(values, name, context).strip()

        self._inputs, folders = self.lesson(values, context), bool(text("FOLDER"))
        image = self.parameterAsRasterLayer(values, "IMAGE", context)
        whole = not (text("USE_BANDS") or self.parameterAsLayerList(values, "BANDS", context))
        labels = self.parameterAsVectorLayer(values, "LABELS", context)
        if labels is None:
            labels = self.parameterAsRasterLayer(values, "LABEL_RASTER", context)
        self._options = {
            "domain": text("DOMAIN"),
            "extend": self.parameterAsBoolean(values, "EXTEND", context),
            "task": list(TASKS)[self.parameterAsEnum(values, "TASK", context)]
            or ("scene" if folders else None),
            "holdout": self.parameterAsDouble(values, "HOLDOUT", context) / 100,
            "chip": self.parameterAsInt(values, "CHIP", context) or None,
            "strategy": text("STRATEGY").lower() or None,
            "backbone_size": text("BACKBONE_SIZE").lower() or None,
            "preset": text("PRESET").lower() or None,
            "set": typed_settings(text("SETTINGS")),
            "seed": self.parameterAsInt(values, "SEED", context),
            "rgb": chosen_colour_bands(image) if whole and image is not None else None,
            "resolution": self.number(values, "RESOLUTION", context) or None,
            "colours": colours_of(labels),
        }

    def work(self, feedback: QgsProcessingFeedback) -> Values:
        from ..bundled.landlore import tables
        from ..bundled.landlore.requests import AddRequest
        from ..engine.notices import learnt_notice

        result = self.run_lesson(AddRequest, self._inputs, feedback, **self._options)
        domain = next(own for own in result["domains"] if own["name"] == result["domain"])
        for line in (learnt_notice(domain), domain["basis"], tables.verdict(result)):
            feedback.pushInfo(line)
        self.log_table(tables.review_table(result["review"]), feedback)
        self.provider().model_changed.emit(str(self.model))
        return {
            "OUTPUT_MODEL": str(self.model),
            "OUTPUT_DOMAIN": domain["name"],
            "SCORE": domain["score"],
        }
