"""The public API. The command line and the worker are thin shells over it."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import requests
from .jobs import edits, sharing
from .jobs.report import report
from .progress import Listener, Reporter, issue_warnings
from .results import (
    AddResult,
    Catalogue,
    Comparison,
    Description,
    Estimate,
    EvaluateResult,
    Explanation,
    Forecast,
    PredictResult,
    Report,
    Review,
    Suggestions,
    Written,
)
from .store import Store

P = ParamSpec("P")
Q = TypeVar("Q")
R = TypeVar("R")


def _takes(
    request_type: Callable[P, Q],
) -> Callable[[Callable[["Model", Q], R]], Callable[Concatenate["Model", P], R]]:
    """Turn a method on a request into one whose arguments are that request's fields."""

    def decorate(run: Callable[["Model", Q], R]) -> Callable[Concatenate["Model", P], R]:
        def method(self: "Model", /, *args: P.args, **kwargs: P.kwargs) -> R:
            return run(self, request_type(*args, **kwargs))

        own = inspect.signature(run)
        fields = inspect.signature(request_type).parameters.values()
        signature = own.replace(parameters=[own.parameters["self"], *fields])
        method.__dict__["__signature__"] = signature
        method.__name__, method.__doc__ = run.__name__, request_type.__doc__
        return method

    return decorate


class Model:
    """A model folder, which the first `add` creates.

    The methods take the command line's flags as arguments, return its JSON results as
    dictionaries, and raise `InputError` on bad input. `on_event` hears of progress and warnings.
    """

    # The jobs are imported on use, since rasterio and torch take seconds to load.

    def __init__(self, path: requests.PathLike, on_event: Listener = issue_warnings) -> None:
        self.path = Path(path)
        self._store = Store(self.path)
        self._listener = on_event

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"

    @_takes(requests.AddRequest)
    def add(self, request: requests.AddRequest) -> AddResult:
        from .jobs.add import add

        return self._run(add, request)

    @_takes(requests.EstimateRequest)
    def estimate(self, request: requests.EstimateRequest) -> Estimate:
        from .jobs.add import estimate

        return self._run(estimate, request)

    @_takes(requests.ExplainRequest)
    def explain(self, request: requests.ExplainRequest) -> Explanation:
        from .jobs.explain import explain

        return self._run(explain, request)

    @_takes(requests.PredictRequest)
    def predict(self, request: requests.PredictRequest) -> PredictResult:
        from .jobs.predict import predict

        return self._run(predict, request)

    @_takes(requests.ForecastRequest)
    def forecast(self, request: requests.ForecastRequest) -> Forecast:
        from .jobs.forecast import forecast

        return self._run(forecast, request)

    @_takes(requests.PreviewRequest)
    def preview(self, request: requests.PreviewRequest) -> PredictResult:
        from .jobs.preview import preview

        return self._run(preview, request)

    @_takes(requests.SuggestRequest)
    def suggest(self, request: requests.SuggestRequest) -> Suggestions:
        from .jobs.suggest import suggest

        return self._run(suggest, request)

    @_takes(requests.HoldoutRequest)
    def holdout(self, request: requests.HoldoutRequest) -> Written:
        from .jobs.holdout import holdout

        return self._run(holdout, request)

    @_takes(requests.EvaluateRequest)
    def evaluate(self, request: requests.EvaluateRequest) -> EvaluateResult:
        from .jobs.evaluate import evaluate

        return self._run(evaluate, request)

    @_takes(requests.ReviewRequest)
    def review(self, request: requests.ReviewRequest) -> Review:
        from .jobs.review import review

        return self._run(review, request)

    @_takes(requests.ReportRequest)
    def report(self, request: requests.ReportRequest) -> Report:
        return report(self._store, request)

    @_takes(requests.RetrainRequest)
    def retrain(self, request: requests.RetrainRequest) -> AddResult:
        from .jobs.add import retrain

        return self._run(retrain, request)

    @_takes(requests.RemoveRequest)
    def remove(self, request: requests.RemoveRequest) -> Report:
        from .jobs.remove import remove

        return self._run(remove, request)

    @_takes(requests.ExamplesRequest)
    def examples(self, request: requests.ExamplesRequest) -> Written:
        from .jobs.examples import examples

        return self._run(examples, request)

    @_takes(requests.UndoRequest)
    def undo(self, request: requests.UndoRequest) -> Report:
        return edits.edit(self._store, edits.undo)

    @_takes(requests.RenameRequest)
    def rename(self, request: requests.RenameRequest) -> Report:
        return edits.edit(self._store, lambda manifest: edits.rename(manifest, request))

    @_takes(requests.RecolourRequest)
    def recolour(self, request: requests.RecolourRequest) -> Report:
        return edits.edit(self._store, lambda manifest: edits.recolour(manifest, request))

    @_takes(requests.ExportRequest)
    def export(self, request: requests.ExportRequest) -> Written:
        return sharing.export(self._store, request)

    @_takes(requests.OpenRequest)
    def open(self, request: requests.OpenRequest) -> Report:
        return sharing.open_export(self._store, request)

    def _run(self, job: Callable[[Store, Q, Reporter], R], request: Q) -> R:
        from .data.datasets import reading_session

        with reading_session():
            return job(self._store, request, Reporter(self._listener))


def compare(
    plan: requests.PathLike, on_event: Listener = issue_warnings, **options: Any
) -> Comparison:
    """Learn a plan's domains, or a model's, under several strategies. Options are the flags."""
    from .comparison.job import run_comparison
    from .data.datasets import reading_session

    with reading_session():
        return run_comparison(Path(plan), requests.CompareRequest(**options), Reporter(on_event))


def describe(
    image: requests.Paths, on_event: Listener = issue_warnings, **options: Any
) -> Description:
    """The images, bands and masks that these paths give. Options are the flags."""
    from .data.datasets import reading_session
    from .jobs.describe import describe

    with reading_session():
        return describe(requests.DescribeRequest(image, **options), Reporter(on_event))


def list_strategies() -> Catalogue:
    """Each task's strategies, with their settings under each preset."""
    from .jobs.choosing import catalogue

    return catalogue()
