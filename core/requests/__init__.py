"""One typed request for each verb, shared by the API, the command line, the worker and QGIS.

A field's metadata is its command-line flag. Standard library only: the plugin imports this.
"""

from __future__ import annotations

from typing import Any, ClassVar, Protocol

from .applying import (
    DescribeRequest,
    EvaluateRequest,
    ExplainRequest,
    ForecastRequest,
    PredictRequest,
    ReviewRequest,
    WarmRequest,
)
from .flags import (
    BACKBONE_SIZES,
    DEFAULT_CHIP,
    DEFAULT_HOLDOUT,
    DEFAULT_THRESHOLD,
    DEVICES,
    MAX_CHIP,
    MAX_HOLDOUT,
    MIN_CHIP,
    PRESETS,
    ClassNames,
    PathLike,
    Paths,
    Setting,
    check_preset,
    settings_in,
    typed_settings,
)
from .learning import (
    AddRequest,
    CompareRequest,
    EstimateRequest,
    PreviewRequest,
    RetrainRequest,
    Sketch,
    SuggestRequest,
)
from .managing import (
    ExamplesRequest,
    ExportRequest,
    HoldoutRequest,
    OpenRequest,
    RecolourRequest,
    RemoveRequest,
    RenameRequest,
    ReportRequest,
    StrategiesRequest,
    UndoRequest,
)
from .shared import (
    FOUND_MASK,
    NO_MASK,
    Computing,
    Labelling,
    Reading,
    listed,
    options_of,
)

COMMANDS = (
    *(AddRequest, PredictRequest, EvaluateRequest, ReportRequest, RetrainRequest, UndoRequest),
    *(RemoveRequest, RenameRequest, RecolourRequest, ExportRequest, OpenRequest, ExamplesRequest),
    *(HoldoutRequest, PreviewRequest, SuggestRequest, EstimateRequest, ForecastRequest),
    *(ReviewRequest, DescribeRequest, ExplainRequest, CompareRequest, StrategiesRequest),
)


class Request(Protocol):
    verb: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]
