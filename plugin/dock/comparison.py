"""Comparing strategies on the open model's domains, and their curves in one chart."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import Qt, QUrl, pyqtSignal
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from .. import settings
from ..bundled.landlore import compared, tables
from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import CompareRequest, typed_settings
from ..bundled.landlore.results import Comparison, StrategyInfo
from ..engine.job import Job
from ..layers.handover import Handover
from ..layers.lessons import layer_inputs, still_there
from ..session import Session
from .chart import Chart, Line, pen_of
from .strategy_picker import preset_box, settings_box
from .widgets import TableView, form, note, ok_and_cancel, show_dialog, shrinkable, tooltip


def _about() -> str:
    return tr(
        "Each strategy learns this model's domains again, in their order, and is scored on the "
        "same held-out labels. The model does not change. A network takes minutes for each domain; "
        "if you cancel, the comparison carries on from there next time."
    )


class CompareDialog(QDialog):
    def __init__(self, parent: QWidget, strategies: list[StrategyInfo], own: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Compare strategies"))
        self.list, self.preset, self.changes = QListWidget(), preset_box(), settings_box()
        for strategy in strategies:
            item = QListWidgetItem(strategy["name"], self.list)
            item.setToolTip(tooltip(tables.strategy_summary(strategy)))
            usual = strategy["usually_compared"] or strategy["name"] == own
            item.setCheckState(Qt.CheckState.Checked if usual else Qt.CheckState.Unchecked)
        rows = form(self)
        rows.addRow(note(_about()))
        rows.addRow(self.list)
        rows.addRow(tr("Preset"), self.preset)
        rows.addRow(tr("Settings"), self.changes)
        rows.addRow(ok_and_cancel(self))
        self.resize(self.fontMetrics().height() * 24, self.fontMetrics().height() * 24)

    def chosen(self) -> list[str]:
        items = map(self.list.item, range(self.list.count()))
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]


class ComparisonPanel(QWidget):
    finished = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._result: Comparison | None = None
        self.start, self.outcome = QPushButton(tr("Compare strategies…")), QWidget()
        self.curve, self.chart, self.table = shrinkable(QComboBox()), Chart(), TableView()
        self.curve.setAccessibleName(tr("The score to chart"))
        self.conditions, self.open = note(), QPushButton(tr("Open the full report"))
        for parent, parts in (
            (self, (self.start, self.outcome)),
            (self.outcome, (self.curve, self.chart, self.table, self.conditions, self.open)),
        ):
            column = QVBoxLayout(parent)
            column.setContentsMargins(0, 0, 0, 0)
            for part in parts:
                column.addWidget(part)

        self.start.clicked.connect(self._ask)
        self.open.clicked.connect(self._open_page)
        self.curve.currentIndexChanged.connect(self._draw)
        session.state_changed.connect(self._update)
        session.model_changed.connect(lambda: self._show(None))
        self._show(None)

    def _update(self) -> None:
        report = self._session.report
        parts = sum(len(domain["contributions"]) for domain in report["domains"]) if report else 0
        known = bool(report and self._session.strategies(report["task"]))
        self.start.setEnabled(self._session.can_run and known and parts > 1)
        one_step = tr("Forgetting shows from the second domain on. Add another first.")
        self.start.setToolTip(tooltip(_about() if parts > 1 else one_step))

    def _ask(self) -> None:
        if (report := self._session.report) is not None:
            dialog = CompareDialog(
                self, self._session.strategies(report["task"]), report["strategy"]
            )
            compare = self._session.reporting(lambda: self._compare(dialog))
            show_dialog(dialog, compare)

    def _compare(self, dialog: CompareDialog) -> None:
        report, names = self._session.report, dialog.chosen()
        if report is None or not names:
            raise InputError(tr("No strategy was chosen. Tick at least one."))
        ids = [part["id"] for domain in report["domains"] for part in domain["contributions"]]
        recalled = {key: settings.recall_choices(key) for key in ids}
        inputs = {k: layer_inputs(own) for k, own in recalled.items() if own and still_there(own)}
        options = {
            "preset": dialog.preset.currentData(),
            "set": typed_settings(dialog.changes.text()),
            **self._session.engine_options(),
        }

        def request(handover: Handover) -> list[CompareRequest]:
            sources = {key: hand_over(handover) for key, hand_over in inputs.items()}
            return [CompareRequest(strategies=names, sources=sources, **options)]

        def done(results: list[Any]) -> None:
            self._show(results[0])
            self.finished.emit()

        self._session.run(tr("comparing strategies"), Job(request), done, apart=True)

    def _show(self, result: Comparison | None) -> None:
        self._result = result
        self.outcome.setVisible(result is not None)
        self.curve.clear()
        if result is not None:
            (order,) = result["orders"]
            self.curve.addItems([tr("Mean of the domains so far"), *order["steps"]])
            self.table.show_table(compared.main_table(result["task"], order))
            self.conditions.setText(f"{compared.conditions(result)} {compared.legend()}")
        self._update()

    def _draw(self, index: int) -> None:
        if self._result is None or index < 0:
            return
        (order,), lines = self._result["orders"], []
        for number, run in enumerate(order["runs"]):
            scores = [
                row[index - 1]["mean"] if index <= len(row) else None for row in run["scores"]
            ]
            means = [value["mean"] for value in run["mean"]]
            lines.append(Line(run["name"], scores if index else means, pen_of(number)))
        self.chart.show_lines(lines, order["steps"], self._result["task"])

    def _open_page(self) -> None:
        if self._result is not None:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self._result["files"][0]))
