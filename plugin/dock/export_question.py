"""Asking before a job exports its imagery."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtWidgets import QWidget

from ..bundled.landlore.language import tr
from ..engine.job import Job
from ..engine.notices import export_notices
from ..layers.lessons import Inputs
from ..session import Session
from .widgets import ask


def begin_if_agreed(
    parent: QWidget,
    session: Session,
    inputs: Inputs,
    metres: float | None,
    begin: Callable[[], None],
) -> None:
    """Only exports have a pixel size in `metres`; without one there is nothing to ask."""
    if not metres:
        begin()
        return
    measuring = Job.measuring(inputs)

    def offer(_: list[Any]) -> None:
        ask(parent, "\n\n".join(export_notices(measuring.exports)), tr("Export"), begin)

    session.run(tr("measuring the export"), measuring, offer)
