"""The public API. The command line and the worker are thin shells over it."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from .evaluation.page import report_page
from .evaluation.report import report_of
from .files import check_outputs, write_bytes
from .progress import Listener, Reporter, issue_warnings
from .requests import AddRequest, EvaluateRequest, PathLike, PredictRequest, ReportRequest
from .results import AddResult, EvaluateResult, PredictResult, Report
from .store import MANIFEST, Store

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

    def __init__(self, path: PathLike, on_event: Listener = issue_warnings) -> None:
        self.path = Path(path)
        self._store = Store(self.path)
        self._listener = on_event

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"

    @_takes(AddRequest)
    def add(self, request: AddRequest) -> AddResult:
        from .jobs.add import add

        return self._run(add, request)

    @_takes(PredictRequest)
    def predict(self, request: PredictRequest) -> PredictResult:
        from .jobs.predict import predict

        return self._run(predict, request)

    @_takes(EvaluateRequest)
    def evaluate(self, request: EvaluateRequest) -> EvaluateResult:
        from .jobs.evaluate import evaluate

        return self._run(evaluate, request)

    @_takes(ReportRequest)
    def report(self, request: ReportRequest) -> Report:
        report = report_of(self._store.read())
        if request.output is not None:
            output = Path(request.output)
            check_outputs([output], request.overwrite, [str(self.path / MANIFEST)])
            write_bytes(output, report_page(report, self.path.resolve().name).encode())
        return report

    def _run(self, job: Callable[[Store, Q, Reporter], R], request: Q) -> R:
        from .data.datasets import reading_session

        with reading_session():
            return job(self._store, request, Reporter(self._listener))
