"""Progress and warnings, as events for whoever listens."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from .errors import LandloreWarning
from .results import Event

T = TypeVar("T")
Listener = Callable[[Event], None]

SECONDS_BETWEEN_EVENTS = 0.1
MAIN_STAGE = 0.5  # only a stage with this share of the job tells how long the job will take


def issue_warnings(event: Event) -> None:
    """The listener of programs that name none."""
    if event["event"] == "warning":
        warnings.warn(event["message"], LandloreWarning, stacklevel=2)


class Reporter:
    """Feeds the stages of one job into one progress bar."""

    def __init__(self, listener: Listener = issue_warnings) -> None:
        self.device: str | None = None
        self._listener = listener
        self._fraction = 0.0
        self._warned: set[str] = set()

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._listener({"event": "warning", "message": message})

    def stage(self, stage: str, seconds_left: float | None = None) -> None:
        self._listener(
            {
                "event": "progress",
                "stage": stage,
                "fraction": round(self._fraction, 4),
                "seconds_left": None if seconds_left is None else round(seconds_left, 1),
                "device": self.device,
            }
        )

    def track(self, items: Iterable[T], total: int, stage: str, until: float) -> Iterator[T]:
        """Yield the items while the bar moves from where it stands to the fraction `until`."""
        start = self._fraction
        began = told = time.monotonic()
        self.stage(stage)
        for done, item in enumerate(items, 1):
            self._fraction = start + (until - start) * done / total
            now = time.monotonic()
            if now - told >= SECONDS_BETWEEN_EVENTS:
                told = now
                seconds_left = None
                if until - start >= MAIN_STAGE:
                    seconds_left = (now - began) * (1 - self._fraction) / (self._fraction - start)
                self.stage(stage, seconds_left)
            yield item
        self._fraction = until
