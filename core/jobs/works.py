"""The computing in `predict`, as values that run here or travel to a cluster's workers."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from .. import __version__
from ..data.imagery import Image
from ..data.sources import as_paths, located
from ..execution.cluster import Cluster, connected
from ..execution.journal import Journal
from ..keys import key_of
from ..manifest import KEPT_IMAGES, SUMS, Manifest
from ..progress import Reporter
from ..requests import Computing, PathLike, PredictRequest, options_of
from ..store import Store, Tensors
from .loading import load_runtime

if TYPE_CHECKING:
    from .runtime import Runtime

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)

LONG_JOB = 200  # windows or scenes; a shorter job is simply run again


class Work(Protocol[T_contra]):
    def __call__(
        self, runtime: Any, items: Sequence[T_contra], reporter: Reporter, until: float
    ) -> Generator[Tensors, None, None]: ...


@dataclass
class _Travelling(Generic[T]):
    """A worker keeps it for the whole job, and so loads the model once."""

    store: Store
    manifest: Manifest
    on: Computing
    work: Work[T]
    runtime: "Runtime | None" = field(default=None, init=False)

    def __call__(self, items: Sequence[T], reporter: Reporter) -> Iterator[Tensors]:
        self.runtime = self.runtime or load_runtime(self.store, self.manifest, self.on, reporter)
        reporter.device = self.runtime.device
        return self.work(self.runtime, items, reporter, 1)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "runtime": None}


class Executor:
    """Runs a job's work where its request says, and keeps a long job's finished pieces."""

    def __init__(
        self,
        store: Store,
        manifest: Manifest,
        request: PredictRequest,
        images: Sequence[Image],
        reporter: Reporter,
    ) -> None:
        self._store, self._manifest, self._request = store, manifest, request
        self._reporter = reporter
        self._cluster: Cluster | None = None
        # Where it runs has no say in the key, so a job can move to a cluster midway.
        settings = [getattr(request, name) for name in ("domain", "bounds", "chip", "threshold")]
        settings += [request.layer, bool(request.confidence), bool(request.scores)]
        key = key_of(
            *(__version__, settings, manifest.state, manifest.domains, len(manifest.steps)),
            *(_content_key(request.inside), [image.stamp for image in images]),
        )
        self.journal = Journal(Path(request.output), key)

    @cached_property
    def runtime(self) -> Any:
        return load_runtime(self._store, self._manifest, self._request, self._reporter)

    @contextmanager
    def running(self, size: int) -> Iterator[None]:
        with ExitStack() as held:
            if self._request.scheduler:
                self._cluster = held.enter_context(connected(self._request.scheduler))
                self._reporter.start_clock()
            if size > LONG_JOB:
                held.enter_context(self.journal.kept())
            yield

    def run(
        self,
        name: object,
        work: Work[T],
        items: Sequence[T],
        size: Callable[[T], int],
        until: float,
    ) -> Generator[Tensors, None, None]:
        """A result for each item, in order. `name` tells this run from the job's others."""

        def compute(pending: Sequence[T]) -> Generator[Tensors, None, None]:
            if len(pending) < len(items):
                self._reporter.warn("The job carries on from where it was interrupted.")
            if self._cluster is None:
                return work(self.runtime, pending, self._reporter, until)
            sizes = list(map(size, pending))
            return self._cluster.run(self._travelling(work), pending, sizes, self._reporter, until)

        return self.journal.run(name, items, compute)

    def _travelling(self, work: Work[T]) -> _Travelling[T]:
        manifest = self._manifest.model_copy(update={"steps": [], "confusions": {}})
        needed = (
            digest
            for name, digest in manifest.state.items()
            if not name.startswith((KEPT_IMAGES, SUMS))
        )
        on = Computing(**options_of(self._request, Computing))
        return _Travelling(self._store.holding(needed), manifest, on, work)


def with_absolute_paths(request: PredictRequest) -> PredictRequest:
    """For workers, which start in other folders."""
    names = ("image", "extra", "mask") if request.scheduler else ()
    paths: dict[str, Any] = {n: list(map(located, as_paths(getattr(request, n)))) for n in names}
    return replace(request, **paths)


def _content_key(path: PathLike | None) -> str | None:
    """QGIS hands the same polygons over in a new file each time."""
    return key_of(Path(path).read_bytes()) if path and Path(path).is_file() else repr(path)
