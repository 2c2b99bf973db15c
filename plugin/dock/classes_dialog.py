"""Renaming and recolouring a domain's classes."""

from __future__ import annotations

from qgis.gui import QgsColorButton
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QDialog, QLineEdit, QVBoxLayout, QWidget

from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import RecolourRequest, RenameRequest, Request
from ..bundled.landlore.results import DomainReport
from .widgets import form, note, ok_and_cancel, scrolling


class ClassesDialog(QDialog):
    def __init__(self, parent: QWidget, domain: DomainReport) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Class names and colours"))
        self._domain = domain
        self.rows: list[tuple[QgsColorButton, QLineEdit]] = []
        content = QWidget()
        fields = form(content)
        for known in domain["classes"]:
            colour, name = QgsColorButton(), QLineEdit(known["name"])
            colour.setColor(QColor(known["colour"]))
            colour.setFixedWidth(4 * self.fontMetrics().height())
            fields.addRow(colour, name)
            self.rows.append((colour, name))
        about = tr(
            "A class has one colour in all domains. Maps that you have already made stay as they "
            "are."
        )
        column = QVBoxLayout(self)
        for widget in (note(about), scrolling(content), ok_and_cancel(self)):
            column.addWidget(widget)

    def requests(self) -> list[Request]:
        changes: list[Request] = []
        for index, known in enumerate(self._domain["classes"]):
            colour, name = self.rows[index][0].color().name(), self.rows[index][1].text()
            if name != known["name"]:
                changes.append(RenameRequest(name, self._domain["name"], known["name"]))
            if colour != known["colour"]:
                changes.append(RecolourRequest(name, colour))
        return changes
