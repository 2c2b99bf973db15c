"""A job: requests that are made in the background, and run on an engine one after another."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import Request
from ..bundled.landlore.results import Event
from ..layers.handover import Export, Handover
from .process import Engine, EngineError

FLAG_HINT = re.compile(r" \(--[a-z-]+\)")  # the engine's hints for the command line
DETAILS_HINT = re.compile(r" \(--(bands|extra|scale|offset|mask[a-z-]*)\)")
DETAILS = tr("Bands and masks")


@dataclass
class Job:
    """`requests` runs in the background, so it may touch no layer, project or widget."""

    requests: Callable[[Handover], Sequence[Request]]
    dry: bool = False  # layers that need an export are only measured
    exports: list[Export] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)  # of the requests that have ended well

    @classmethod
    def of(cls, request: Request) -> Job:
        return cls(lambda _: [request])

    @classmethod
    def measuring(cls, inputs: Callable[[Handover], object]) -> Job:
        """It only finds out what would be exported."""

        def requests(handover: Handover) -> list[Request]:
            inputs(handover)
            return []

        return cls(requests, dry=True)

    def run(
        self,
        engine: Engine,
        model: Path | None,
        hear: Callable[[Event], None],
        cancelled: Callable[[], bool],
    ) -> list[Any]:
        """It blocks, and raises Cancelled or an EngineError for the user."""

        def tell(stage: str, fraction: float) -> None:
            progress = {"stage": stage, "fraction": fraction, "seconds_left": None, "device": None}
            hear({"event": "progress", **progress})

        def pass_on(event: Event) -> None:
            if event["event"] == "progress":
                event["fraction"] = (len(self.results) + event["fraction"]) / len(requests)
            else:
                event["message"] = _for_analyst(event["message"], handover)
            hear(event)

        with tempfile.TemporaryDirectory(prefix="landlore-") as scratch:
            handover = Handover(Path(scratch), cancelled, tell, self.dry, self.exports)
            try:
                requests = self.requests(handover)
                for request in requests:
                    self.results.append(engine.call(model, request, pass_on, cancelled))
            except (EngineError, InputError) as error:
                raise EngineError(_for_analyst(str(error), handover)) from error
        return self.results


def _for_analyst(message: str, handover: Handover) -> str:
    """The engine's message, with layers in place of the files that stood for them."""
    for path, name in handover.names.items():
        message = message.replace(f"'{path}'", f"'{name}'")
    return FLAG_HINT.sub("", DETAILS_HINT.sub(lambda _: f" ({DETAILS})", message))
