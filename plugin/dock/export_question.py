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


def ask_to_export(
    parent: QWidget, session: Session, inputs: Inputs, begin: Callable[[], None]
) -> None:
    measuring = Job.measuring(inputs)

    def offer(_: list[Any]) -> None:
        ask(parent, "\n\n".join(export_notices(measuring.exports)), tr("Export"), begin)

    session.run(tr("measuring the export"), measuring, offer)
