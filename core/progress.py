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
        self._clock: tuple[float, float] | None = None

    def start_clock(self) -> None:
        """From here the bar moves evenly enough to tell the time left."""
        self._clock = time.monotonic(), self._fraction

    def part(self, start: float, end: float, title: str = "", warns: bool = True) -> "Reporter":
        """A reporter for a whole job that is only this stretch of ours."""

        def hear(event: Event) -> None:
            if event["event"] == "progress":
                self._fraction = start + (end - start) * event["fraction"]
                self.device = event["device"] or self.device
                stage = f"{title}: {event['stage']}" if title else event["stage"]
                curve = {key: event[key] for key in ("trained", "losses") if key in event}
                self.stage(stage, **curve)
            elif warns:
                self.warn(event["message"])

        return Reporter(hear)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._listener({"event": "warning", "message": message})

    def stage(self, stage: str, seconds_left: float | None = None, **more: object) -> None:
        self._listener(
            {
                "event": "progress",
                "stage": stage,
                "fraction": round(self._fraction, 4),
                "seconds_left": None if seconds_left is None else round(seconds_left, 1),
                "device": self.device,
                **more,
            }
        )

    def track(self, items: Iterable[T], total: int, stage: str, until: float) -> Iterator[T]:
        """Yield the items while the bar moves from where it stands to the fraction `until`."""
        start, until = self._fraction, max(until, self._fraction)
        told = time.monotonic()
        self.stage(stage)
        for done, item in enumerate(items, 1):
            self._fraction = start + (until - start) * done / total
            now = time.monotonic()
            if now - told >= SECONDS_BETWEEN_EVENTS:
                told = now
                self.stage(stage, self._seconds_left(now))
            yield item
        self._fraction = until

    def pulse(self, stage: str) -> None:
        """While it waits, so that the job can be cancelled."""
        self.stage(stage, self._seconds_left(time.monotonic()))

    def each(self, items: Iterable[T], stage: str) -> Iterator[T]:
        """Yield the items while the bar stands still, but the job can be cancelled."""
        return self.track(items, 1, stage, self._fraction)

    def training(
        self, start: float, until: float
    ) -> Callable[[str, float, dict[str, float]], None]:
        """What a loop calls after each step, with the share that is done and the losses."""
        began, fraction = time.monotonic(), self._fraction
        self._clock = None

        def tell(stage: str, done: float, losses: dict[str, float]) -> None:
            self._fraction = fraction + (until - fraction) * done
            left = (time.monotonic() - began) * (1 - done) / (done - start)
            self.stage(stage, left, trained=round(done, 6), losses=losses)

        return tell

    def _seconds_left(self, now: float) -> float | None:
        if self._clock is None or self._fraction <= self._clock[1]:
            return None
        return (now - self._clock[0]) * (1 - self._fraction) / (self._fraction - self._clock[1])
