"""Running the pieces of a job on a Dask cluster."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from .. import __version__
from ..data.datasets import reading_session
from ..errors import InputError
from ..progress import Reporter
from ..store import Tensors
from .journal import packed, unpacked

if TYPE_CHECKING:
    from distributed import Client, Future

T = TypeVar("T")
# It is pickled, and sent once to each worker.
Work = Callable[[Sequence[T], Reporter], Iterable[Tensors]]

SECONDS_TO_CONNECT, SECONDS_WITHOUT_WORKERS, POLL_SECONDS = 10, 120, 0.2
MAX_WINDOWS = 256  # of one task: about ten seconds of two cores
TASKS_A_WORKER = 4

_turn = threading.Lock()  # a task takes all of its worker's cores


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            'A cluster needs Dask. Install Landlore with its extra: pip install ".[cluster]".'
        ) from error
    try:
        client = Client(address.strip(), timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}'. Check that it runs, and give its address "
            "as tcp://host:8786."
        ) from error
    with client:
        yield Cluster(client, address)


class Cluster:
    def __init__(self, client: "Client", address: str) -> None:
        self._client, self._address = client, address

    def run(
        self,
        work: Work[T],
        items: Sequence[T],
        sizes: Sequence[int],
        reporter: Reporter,
        until: float,
    ) -> Generator[Tensors, None, None]:
        """A result for each item, in order. `sizes` are their windows."""
        tasks = list(
            _grouped(items, sizes, sum(sizes) / (TASKS_A_WORKER * max(1, self._workers())))
        )
        # As a task's result, so that it is made again if the worker that holds it is lost.
        shared = self._client.submit(_Held, work, pure=False)
        waiting, running = deque(tasks), deque["Future[Any]"]()

        def results() -> Iterator[bytes]:
            while waiting or running:
                while waiting and len(running) < TASKS_A_WORKER * max(1, self._workers()):
                    task = _Held(waiting.popleft())
                    key, rank = f"landlore-{uuid.uuid4().hex}", len(waiting)
                    running.append(
                        self._client.submit(
                            _work, shared, task, __version__, key=key, priority=rank
                        )
                    )
                reporter.device, contents = self._awaited(running.popleft(), reporter)
                yield from contents

        try:
            yield from map(unpacked, reporter.track(results(), len(items), "Mapping", until))
        finally:
            self._client.cancel([shared, *running])

    def _workers(self) -> int:
        try:
            return len(self._client.nthreads())
        except OSError as error:
            raise self._lost("does not answer any more") from error

    def _awaited(self, future: "Future[Any]", reporter: Reporter) -> tuple[str, list[bytes]]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        staffed = time.monotonic()
        while True:
            try:
                return future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                staffed = time.monotonic() if (workers := self._workers()) else staffed
                if time.monotonic() - staffed > SECONDS_WITHOUT_WORKERS:
                    raise self._lost("has no worker") from None
                reporter.pulse("Mapping" if workers else "Waiting for a worker")
            except (KilledWorker, FutureCancelledError) as error:
                raise self._lost("lost its scheduler, or several workers on one block") from error

    def _lost(self, cause: str) -> InputError:
        return InputError(
            f"The cluster at '{self._address}' {cause}. Mend it and run the job again, which "
            "then carries on."
        )


class _Held:
    """Dask would look into a list for tasks, and take a function for one."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _grouped(items: Sequence[T], sizes: Sequence[int], even: float) -> Iterator[list[T]]:
    group, total = [], 0
    for item, size in zip(items, sizes, strict=True):
        group.append(item)
        if (total := total + size) >= min(even, MAX_WINDOWS):
            yield group
            group, total = [], 0
    if group:
        yield group


def _work(work: _Held, items: _Held, version: str) -> tuple[str | None, list[bytes]]:
    if version != __version__:
        raise InputError(f"A worker has Landlore {__version__}, not {version}. Install the same.")
    reporter = Reporter(lambda _: None)
    with _turn, reading_session():
        contents = list(map(packed, work.value(items.value, reporter)))
    return reporter.device, contents
