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
from ..bundled.landlore.requests import RemoveRequest, RenameRequest, UndoRequest
from ..bundled.landlore.results import DomainReport
from ..session import Session
from .classes_dialog import ClassesDialog
from .widgets import TableView, confirm, note, show_dialog, tooltip

WELCOME = (
    "A domain is one kind of imagery: a sensor, a region or a season. Choose imagery and labels "
    "for the first one below. Later domains may have other bands and classes, and will not need "
    "this one's files."
)
FOLDED = f"{tables.OUT_OF_FOLD} Too few labelled areas to hold some out; see the Forgetting tab."
EXTEND = "Add labels, imagery or classes to the selected domain"
CANNOT_UNLEARN = "This model's strategy cannot unlearn; undo the step instead."
CANNOT_UNDO = "A removal is final, and so is all that came before a removal or an export."


class DomainList(QWidget):
    chosen = pyqtSignal(object, object)  # a domain, and the part to retrain or None to extend it

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.welcome, self.table, self.footnote = note(WELCOME), TableView(), note(FOLDED)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.extend, self.change, self.undo = map(QPushButton, ("Extend", "Change", "Undo step"))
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
            last = f"Take back: {tables.step_title(report['steps'][-1])}"
            self.undo.setToolTip(tooltip(last if report["can_undo"] else CANNOT_UNDO))
        for row, domain in enumerate(domains):
            names = ", ".join(score["name"] for score in domain["classes"])
            for column, text in enumerate(
                (names, "The times that it was given labels", domain["basis"]), 1
            ):
                self.table.item(row, column).setToolTip(tooltip(text))
        self._update()

    def _update(self) -> None:
        report, domain, ready = self._session.report, self._domain(), self._session.can_run
        extends = report is None or report["can_extend"]
        self.extend.setEnabled(ready and domain is not None and extends)
        self.extend.setToolTip(tooltip(EXTEND if extends else tables.CANNOT_EXTEND))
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
                entry.setToolTip(CANNOT_UNLEARN)

        offer("Rename…", partial(self._rename, domain))
        offer("Class names and colours…", partial(self._edit_classes, domain))
        self.menu.addSeparator()
        several = len(domain["contributions"]) > 1
        parts = {
            number: f" part {number} ({part['labels']:,} {tables.unit(report['task'])})" * several
            for number, part in enumerate(domain["contributions"], 1)
        }
        for number, name in parts.items():
            offer(f"Retrain{name}", partial(self.chosen.emit, domain, number), unlearns=True)
        self.menu.addSeparator()
        for number, name in parts.items() if several else ():
            offer(f"Remove{name}…", partial(self._remove, domain, number), unlearns=True)
        offer("Remove domain…", partial(self._remove, domain, None), unlearns=True)

    def _rename(self, domain: DomainReport) -> None:
        name, accepted = QInputDialog.getText(self, "Rename domain", "Name", text=domain["name"])
        if accepted:
            self._session.change("renaming", [RenameRequest(name, domain["name"])])

    def _edit_classes(self, domain: DomainReport) -> None:
        dialog = ClassesDialog(self, domain)
        show_dialog(
            dialog,
            self._session.reporting(lambda: self._session.change("renaming", dialog.requests())),
        )

    def _undo(self) -> None:
        report = self._session.report
        if report and confirm(
            self, f"Take back the last step ({tables.step_title(report['steps'][-1])})?"
        ):
            self._session.change("undoing", [UndoRequest()])

    def _remove(self, domain: DomainReport, number: int | None) -> None:
        what = (
            f"part {number} of '{domain['name']}'" if number else f"the domain '{domain['name']}'"
        )
        if confirm(self, f"Remove {what}? {CANNOT_UNDO}"):
            request = RemoveRequest(domain["name"], number, True, **self._session.engine_options())
            self._session.change("removing", [request])
