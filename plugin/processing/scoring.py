"""The algorithms that tell how good a model is."""

from __future__ import annotations

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
)

from ..bundled.landlore.language import tr
from .algorithm import Algorithm, Values
from .inputs import TakesLabels

FIGURES = {
    "score": tr("Score, from 0 to 1"),
    "oa": tr("Overall accuracy, from 0 to 1"),
    "kappa": tr("Kappa"),
}


class Evaluate(TakesLabels):
    key, title = "evaluate", tr("Evaluate")
    help = tr(
        "Scores one of a model's domains against labels of your own; the model does not change. "
        "The score is mIoU, or accuracy for scenes, and the log lists each class.\n"
        "Use labels that the model was not trained on, or the score will be too high."
    )

    def declare(self) -> None:
        self.declare_lesson()
        self.add(
            QgsProcessingParameterString("DOMAIN", tr("Domain name"), optional=True),
            tr("If it is left empty, the domain is chosen automatically."),
        )
        self.addOutput(QgsProcessingOutputString("OUTPUT_DOMAIN", tr("Domain name")))
        self.declare_outputs()

    def declare_outputs(self) -> None:
        for name, title in FIGURES.items():
            self.addOutput(QgsProcessingOutputNumber(name.upper(), title))

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        self._inputs = self.lesson(values, context)
        self._domain = self.parameterAsString(values, "DOMAIN", context).strip() or None

    def work(self, feedback: QgsProcessingFeedback) -> Values:
        from ..bundled.landlore import tables
        from ..bundled.landlore.requests import EvaluateRequest

        result = self.run_lesson(EvaluateRequest, self._inputs, feedback, domain=self._domain)
        feedback.pushInfo(tables.summary(result, result["task"]))
        self.log_table(tables.class_table(result, result["task"]), feedback)
        return {
            "OUTPUT_DOMAIN": result["domain"],
            **{name.upper(): result[name] for name in FIGURES},
        }


class ReviewLabels(Evaluate):
    key, title = "review", tr("Review labels")
    help = tr(
        "Lists the labelled features that a model maps mostly as another class on some imagery. "
        "Run it before you use last year's labels on this year's imagery. If all agree, no layer "
        "is written."
    )

    def declare_outputs(self) -> None:
        self.add(QgsProcessingParameterVectorDestination("OUTPUT", tr("Labels to review")))
        self.addOutput(QgsProcessingOutputNumber("COUNT", tr("Features that disagree")))

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        super().take(values, context)
        self._output = self.path(values, "OUTPUT", context)

    def work(self, feedback: QgsProcessingFeedback) -> Values:
        from ..bundled.landlore import tables
        from ..bundled.landlore.requests import ReviewRequest

        options: Values = {"domain": self._domain, "output": self._output, "overwrite": True}
        result = self.run_lesson(ReviewRequest, self._inputs, feedback, **options)
        self.log_table(tables.review_table(result["review"]), feedback)
        self.styles = {path: lambda _: None for path in result["files"]}
        written = self._output if result["files"] else None
        return {
            "OUTPUT": written,
            "OUTPUT_DOMAIN": result["domain"],
            "COUNT": len(result["review"]),
        }


class WriteReport(Algorithm):
    key, title = "report", tr("Report")
    help = tr(
        "Writes one HTML page with a model's domains, its forgetting, the scores of each class "
        "with their intervals, the confusion matrices and the settings. The same tables can go "
        "into a folder as CSV files."
    )

    def declare(self) -> None:
        self.add(QgsProcessingParameterFileDestination("OUTPUT", tr("Report"), "HTML (*.html)"))
        self.add(
            QgsProcessingParameterFolderDestination(
                "CSV", tr("Tables as CSV"), optional=True, createByDefault=False
            )
        )

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        self._outputs = {name: self.path(values, name, context) for name in ("OUTPUT", "CSV")}

    def work(self, feedback: QgsProcessingFeedback) -> Values:
        from ..bundled.landlore import tables
        from ..bundled.landlore.requests import ReportRequest
        from ..engine.job import Job

        request = ReportRequest(
            self._outputs["OUTPUT"], overwrite=True, csv=self._outputs["CSV"] or None
        )
        feedback.pushInfo(tables.verdict(self.run_job(Job.of(request), feedback)[0]))
        return {name: path for name, path in self._outputs.items() if path}
