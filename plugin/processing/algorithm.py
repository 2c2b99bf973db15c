"""What the algorithms share: common parameters, and running a job as the dock does.

QGIS loads this as it starts, so whatever only a run needs is imported then.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFile,
    QgsProviderRegistry,
)

from ..bundled.landlore.errors import Cancelled, InputError
from ..bundled.landlore.language import tr
from ..settings import EngineSettings

if TYPE_CHECKING:
    from ..bundled.landlore.results import Event
    from ..bundled.landlore.tables import Table
    from ..engine.job import Job
    from ..layers.lessons import Inputs

Values = dict[str, Any]

LAYER_TYPES = ("raster", "vector", "layer", "multilayer")
NO_ENGINE = tr(
    "Landlore's engine is not installed. Open the Landlore panel in QGIS, and click Install engine."
)


class Styler(QgsProcessingLayerPostProcessorInterface):
    waiting: ClassVar[list[Styler]] = []  # Python must keep them alive

    def __init__(self, style: Callable[[Any], None]) -> None:
        super().__init__()
        self._style = style
        self.waiting.append(self)

    def postProcessLayer(self, layer: QgsMapLayer, *_: object) -> None:
        from ..layers.maps import RESULT_PROPERTY

        layer.setCustomProperty(RESULT_PROPERTY, True)
        self._style(layer)


class Algorithm(QgsProcessingAlgorithm):
    """`take` reads the parameters on the main thread, and `work` runs in the background."""

    key: ClassVar[str]
    title: ClassVar[str]
    help: ClassVar[str]

    def declare(self) -> None:
        raise NotImplementedError

    def take(self, values: Values, context: QgsProcessingContext) -> None:
        raise NotImplementedError

    def work(self, feedback: QgsProcessingFeedback) -> Values:
        raise NotImplementedError

    def name(self) -> str:
        return self.key

    def displayName(self) -> str:
        return self.title

    def shortHelpString(self) -> str:
        return self.help

    def createInstance(self) -> Algorithm:
        return type(self)()

    def initAlgorithm(self, _configuration: object = None) -> None:
        self.styles: dict[str, Callable[[Any], None]] = {}  # by the output's path
        folder = Qgis.ProcessingFileParameterBehavior.Folder
        self.add(QgsProcessingParameterFile("MODEL", tr("Model folder"), folder))
        self.declare()

    def prepareAlgorithm(
        self, values: Values, context: QgsProcessingContext, _feedback: object
    ) -> bool:
        self._settings = EngineSettings.load()
        self._paths: dict[str, str] = {}
        if not self._settings.python:
            raise QgsProcessingException(NO_ENGINE)
        self.model = Path(self.path(values, "MODEL", context))
        self.computing: Values = {
            "device": self._settings.device,
            "backbone": self._settings.backbone or None,
        }
        try:
            self._protect_inputs(values, context)
            self.take(values, context)
        except InputError as error:
            raise QgsProcessingException(str(error)) from error
        # QGIS forgets what was noted here when it takes over the background run's context.
        self._to_load = context.layersToLoadOnCompletion()
        return True

    def _protect_inputs(self, values: Values, context: QgsProcessingContext) -> None:
        """The engine cannot, since it gets copies of vector layers."""
        registry, definitions = QgsProviderRegistry.instance(), self.parameterDefinitions()
        files = {}
        for name in (own.name() for own in definitions if own.type() in LAYER_TYPES):
            for layer in self.parameterAsLayerList(values, name, context):
                if path := registry.decodeUri(layer.providerType(), layer.source()).get("path"):
                    files[Path(path).resolve()] = layer.name()
        for name in (own.name() for own in definitions if own.isDestination()):
            if (path := self.path(values, name, context)) and Path(path).resolve() in files:
                layer_name = files[Path(path).resolve()]
                raise InputError(
                    tr("An output would replace '{layer}'. Choose another file.", layer=layer_name)
                )

    def processAlgorithm(
        self, _values: Values, _context: object, feedback: QgsProcessingFeedback
    ) -> Values:
        from ..engine.process import EngineError

        try:
            return self.work(feedback)
        except Cancelled:
            return {}
        except (EngineError, InputError) as error:
            raise QgsProcessingException(str(error)) from error

    def postProcessAlgorithm(self, context: QgsProcessingContext, _feedback: object) -> Values:
        for path, details in self._to_load.items():
            if path in self.styles:
                details.setPostProcessor(Styler(self.styles[path]))
                context.addLayerToLoadOnCompletion(path, details)
        return {}  # the outputs stay as they are

    def run_job(self, job: Job, feedback: QgsProcessingFeedback) -> list[Any]:
        from ..engine.notices import export_notices

        stage = ""

        def hear(event: Event) -> None:
            nonlocal stage
            if event["event"] == "warning":
                if not job.dry:
                    feedback.pushWarning(event["message"])
                return
            feedback.setProgress(100 * event["fraction"])
            if event["stage"] != stage:
                stage = event["stage"]
                feedback.setProgressText(stage)

        with self.provider().engine(self._settings.python) as engine:
            results = job.run(engine, self.model, hear, feedback.isCanceled)
        for notice in export_notices(job.exports) if job.dry else ():
            feedback.pushInfo(notice)
        return results

    def run_request(
        self,
        kind: Callable[..., Any],
        inputs: Inputs,
        feedback: QgsProcessingFeedback,
        dry: bool = False,
        **options: Any,
    ) -> Any:
        from ..engine.job import Job

        job = Job(lambda handover: [kind(**inputs(handover), **options, **self.computing)], dry)
        return self.run_job(job, feedback)[0]

    def add(
        self, parameter: QgsProcessingParameterDefinition, help: str = "", advanced: bool = False
    ) -> None:
        parameter.setHelp(help)
        if advanced:
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self.addParameter(parameter)

    def path(self, values: Values, name: str, context: QgsProcessingContext) -> str:
        """Absolute, since the engine runs in another folder."""
        if name not in self._paths:  # asking again would give another temporary file
            self._paths[name] = self._path(values, name, context)
        return self._paths[name]

    def _path(self, values: Values, name: str, context: QgsProcessingContext) -> str:
        parameter = self.parameterDefinition(name)
        if not parameter.isDestination():
            given = self.parameterAsFile(values, name, context)
        elif parameter.type() in ("rasterDestination", "vectorDestination"):
            given = self.parameterAsOutputLayer(values, name, context)
        else:
            given = self.parameterAsFileOutput(values, name, context)
        return given if not given or Path(given).is_absolute() else str(Path(given).absolute())

    def number(self, values: Values, name: str, context: QgsProcessingContext) -> float | None:
        """None if it was left empty."""
        given = self.parameterAsString(values, name, context)
        return self.parameterAsDouble(values, name, context) if given else None

    def log_table(self, table: Table, feedback: QgsProcessingFeedback) -> None:
        for name, *cells in table.rows:
            feedback.pushInfo(f"{name}: " + ", ".join(map(" ".join, zip(table.header[1:], cells))))
