"""The model's domains, and what can be done to one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QInputDialog,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import RemoveRequest, RenameRequest, UndoRequest
from ..bundled.landlore.results import DomainReport
from ..session import Session
from .classes_dialog import ClassesDialog
from .widgets import TableView, confirm, note, show_dialog, tooltip


def _welcome() -> str:
    return tr(
        "A domain is one kind of imagery: a sensor, a region or a season. Choose imagery and "
        "labels for the first one below. Later domains may have other bands and classes, and will "
        "not need this one's files."
    )


def _cannot_undo() -> str:
    return tr("A removal is final, and so is all that came before a removal or an export.")


class DomainList(QWidget):
    chosen = pyqtSignal(object, object)  # a domain, and the part to retrain or None to extend it

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        folded = tr("Too few labelled areas to hold some out; see the Forgetting tab.")
        self.welcome, self.table = note(_welcome()), TableView()
        self.footnote = note(f"{tables.OUT_OF_FOLD} {folded}")
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.extend, self.change = QPushButton(tr("Extend")), QPushButton(tr("Change"))
        self.undo = QPushButton(tr("Undo step"))
        self.menu = QMenu(self)
        self.menu.setToolTipsVisible(True)
        self.change.setMenu(self.menu)
        row, column = QHBoxLayout(), QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.welcome, self.table, self.footnote):
            column.addWidget(widget)
        for button in (self.extend, self.change, self.undo):
            row.addWidget(button)
        column.addLayout(row)

        self.extend.clicked.connect(lambda: self.chosen.emit(self._domain(), None))
        self.undo.clicked.connect(self._undo)
        self.table.itemSelectionChanged.connect(self._update)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._show_report)
        self._show_report()

    def _domain(self) -> DomainReport | None:
        report, row = self._session.report, self.table.currentRow()
        return report["domains"][row] if report and 0 <= row < len(report["domains"]) else None

    def _show_report(self) -> None:
        report = self._session.report
        self.welcome.setVisible(report is None)
        for widget in (self.table, self.extend, self.change, self.undo):
            widget.setVisible(report is not None)
        domains = report["domains"] if report else []
        self.footnote.setVisible(any(tables.OUT_OF_FOLD in tables.marked_score(d) for d in domains))
        if report is not None:
            self.table.show_table(tables.domain_table(report))
            self.table.selectRow(len(domains) - 1)
            last = tr("Take back: {step}", step=tables.step_title(report["steps"][-1]))
            self.undo.setToolTip(tooltip(last if report["can_undo"] else _cannot_undo()))
        for row, domain in enumerate(domains):
            names = ", ".join(score["name"] for score in domain["classes"])
            for column, text in enumerate(
                (names, tr("The times that it was given labels"), domain["basis"]), 1
            ):
                self.table.item(row, column).setToolTip(tooltip(text))
        self._update()

    def _update(self) -> None:
        report, domain, ready = self._session.report, self._domain(), self._session.can_run
        extends = report is None or report["can_extend"]
        self.extend.setEnabled(ready and domain is not None and extends)
        about = tr("Add labels, imagery or classes to the selected domain")
        self.extend.setToolTip(tooltip(about if extends else tables.CANNOT_EXTEND))
        self.change.setEnabled(ready and domain is not None)
        self.undo.setEnabled(ready and report is not None and report["can_undo"])
        self.menu.clear()
        if report is None or domain is None:
            return

        def offer(text: str, action: Callable[[], None], unlearns: bool = False) -> None:
            entry = self.menu.addAction(text)
            entry.triggered.connect(self._session.reporting(action))
            if unlearns and not report["can_remove"]:
                entry.setEnabled(False)
                entry.setToolTip(tr("This model's strategy cannot unlearn; undo the step instead."))

        offer(tr("Rename…"), partial(self._rename, domain))
        offer(tr("Class names and colours…"), partial(self._edit_classes, domain))
        self.menu.addSeparator()
        parts, unit = domain["contributions"], tables.unit(report["task"])
        counts = {number: f"{part['labels']:,}" for number, part in enumerate(parts, 1)}
        several = len(parts) > 1
        for number, count in counts.items():
            text = tr(
                "Retrain part {number} ({count} {unit})", number=number, count=count, unit=unit
            )
            retrain = partial(self.chosen.emit, domain, number)
            offer(text if several else tr("Retrain"), retrain, unlearns=True)
        self.menu.addSeparator()
        for number, count in counts.items() if several else ():
            text = tr(
                "Remove part {number} ({count} {unit})…", number=number, count=count, unit=unit
            )
            offer(text, partial(self._remove, domain, number), unlearns=True)
        offer(tr("Remove domain…"), partial(self._remove, domain, None), unlearns=True)

    def _rename(self, domain: DomainReport) -> None:
        name, accepted = QInputDialog.getText(
            self, tr("Rename domain"), tr("Name"), text=domain["name"]
        )
        if accepted:
            self._session.change(tr("renaming"), [RenameRequest(name, domain["name"])])

    def _edit_classes(self, domain: DomainReport) -> None:
        dialog = ClassesDialog(self, domain)
        show_dialog(
            dialog,
            self._session.reporting(
                lambda: self._session.change(tr("renaming"), dialog.requests())
            ),
        )

    def _undo(self) -> None:
        report = self._session.report
        if report is None:
            return
        step = tables.step_title(report["steps"][-1])
        if confirm(self, tr("Take back the last step ({step})?", step=step)):
            self._session.change(tr("undoing"), [UndoRequest()])

    def _remove(self, domain: DomainReport, number: int | None) -> None:
        if number:
            question = tr("Remove part {number} of '{name}'?", number=number, name=domain["name"])
        else:
            question = tr("Remove the domain '{name}'?", name=domain["name"])
        if confirm(self, f"{question} {_cannot_undo()}"):
            request = RemoveRequest(domain["name"], number, True, **self._session.engine_options())
            self._session.change(tr("removing"), [request])
