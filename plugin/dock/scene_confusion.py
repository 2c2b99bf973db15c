"""The confusion matrix of all scene classes together, and the pictures behind its cells."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from qgis.PyQt.QtCore import QEvent, QLineF, QRectF, QSize, pyqtSignal
from qgis.PyQt.QtGui import QIcon, QMouseEvent, QPainter, QPalette, QPixmap
from qgis.PyQt.QtWidgets import (
    QDialog,
    QListView,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import ExamplesRequest
from ..bundled.landlore.results import Overall
from ..engine.job import Job
from ..session import Session
from .confusion import ConfusionView, shade
from .widgets import TableView, note, show_dialog, tooltip

COMMONEST = 8
PICTURE_SIDE = 160


def _names(overall: Overall) -> list[str]:
    return [f"{known['name']} ({known['domain']})" for known in overall["classes"]]


class HeatMap(QWidget):
    """The whole matrix at a glance, however many classes it has."""

    picked = pyqtSignal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.overall = Overall(classes=[], confusion=[], oa=None, kappa=None)
        self.setMouseTracking(True)

    @property
    def _side(self) -> float:
        return self.width() / max(1, len(self.overall["classes"]))

    def resizeEvent(self, event: QEvent) -> None:
        self.setFixedHeight(self.width())

    def paintEvent(self, event: QEvent) -> None:
        painter, side, classes = QPainter(self), self._side, self.overall["classes"]
        painter.fillRect(self.rect(), self.palette().color(QPalette.ColorRole.Base))
        painter.setPen(self.palette().color(QPalette.ColorRole.Mid))
        for row, counts in enumerate(self.overall["confusion"]):
            if row and classes[row]["domain"] != classes[row - 1]["domain"]:
                painter.drawLine(QLineF(0, row * side, self.width(), row * side))
                painter.drawLine(QLineF(row * side, 0, row * side, self.width()))
            for column, count in enumerate(counts):
                if count:
                    colour = shade(row == column, count / sum(counts), deepest=255)
                    painter.fillRect(QRectF(column * side, row * side, side, side), colour)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if cell := self._cell_at(event):
            row, column = cell
            names, counts = _names(self.overall), self.overall["confusion"][row]
            text = tr(
                "{count} of {total} {truth}\nlabelled {given}",
                count=counts[column],
                total=sum(counts),
                truth=names[row],
                given=names[column],
            )
            QToolTip.showText(self.mapToGlobal(event.pos()), tooltip(text), self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if cell := self._cell_at(event):
            self.picked.emit(*cell)

    def _cell_at(self, event: QMouseEvent) -> tuple[int, int] | None:
        """The nearest filled cell, since one may be only a few pixels wide."""
        y, x = event.pos().y() / self._side - 0.5, event.pos().x() / self._side - 0.5
        reach = max(0.5, self.fontMetrics().height() / 2 / self._side)
        near = [
            (max(abs(row - y), abs(column - x)), row, column)
            for row, counts in enumerate(self.overall["confusion"])
            if abs(row - y) <= reach
            for column, count in enumerate(counts)
            if count and abs(column - x) <= reach
        ]
        return min(near)[1:] if near else None


class PicturesDialog(QDialog):
    def __init__(self, parent: QWidget, caption: str, files: list[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Held-out scenes"))
        self.pictures = QListWidget()
        self.pictures.setViewMode(QListView.ViewMode.IconMode)
        self.pictures.setResizeMode(QListView.ResizeMode.Adjust)
        self.pictures.setIconSize(QSize(PICTURE_SIDE, PICTURE_SIDE))
        self.pictures.setSpacing(4)
        for file in files:
            QListWidgetItem(QIcon(QPixmap(file).scaledToWidth(PICTURE_SIDE)), "", self.pictures)
        none = tr("The model keeps no pictures of these: they are not held out.")
        column = QVBoxLayout(self)
        column.addWidget(note(caption if files else f"{caption} {none}"))
        column.addWidget(self.pictures)
        self.resize(round(4.5 * PICTURE_SIDE), round(2.6 * PICTURE_SIDE))


class SceneConfusion(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._mistakes: list[tuple[int, int]] = []
        self.summary, self.heat, self.commonest = note(), HeatMap(), TableView(name_width=40)
        self.enlarge = QPushButton(tr("Open as a table with names…"))
        about = tr(
            "Rows are true classes and columns are the labels given; blue is right. Lines part the "
            "domains. Point at a cell for its classes, and click it to see its held-out pictures."
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.summary, self.heat, note(about), self.commonest, self.enlarge):
            column.addWidget(widget)
        self.heat.picked.connect(self._show_pictures)
        self.commonest.cellClicked.connect(self._show_mistake)
        self.commonest.cellActivated.connect(self._show_mistake)
        self.commonest.verticalHeader().sectionClicked.connect(self._show_mistake)
        self.enlarge.clicked.connect(self._enlarge)

    def show_overall(self, overall: Overall) -> None:
        self.summary.setText(tables.overall_summary(overall))
        self.heat.overall = overall
        self.heat.update()
        matrix, names = overall["confusion"], _names(overall)
        wrong = [(r, c) for r, row in enumerate(matrix) for c, n in enumerate(row) if n and r != c]
        self._mistakes = sorted(wrong, key=lambda cell: -matrix[cell[0]][cell[1]])[:COMMONEST]
        rows = [
            [tr("{truth} as {given}", truth=names[r], given=names[c]), str(matrix[r][c])]
            for r, c in self._mistakes
        ]
        self.commonest.show_table(tables.Table(tr("Commonest mistakes"), ["", tr("Times")], rows))
        self.commonest.setVisible(bool(rows))

    def _show_mistake(self, row: int) -> None:
        self._show_pictures(*self._mistakes[row])

    def _enlarge(self) -> None:
        dialog, table = QDialog(self), ConfusionView(max_rows=None, name_width=40)
        dialog.setWindowTitle(tr("Confusion matrix, in percent of each row"))
        table.show_matrix(_names(self.heat.overall), self.heat.overall["confusion"], tr("scenes"))
        table.cellClicked.connect(self._show_pictures)
        table.cellActivated.connect(self._show_pictures)
        QVBoxLayout(dialog).addWidget(table)
        dialog.resize(self.screen().availableSize() * 0.85)
        show_dialog(dialog)

    def _show_pictures(self, row: int, column: int) -> None:
        if not self._session.can_run:
            return
        names, scratch = _names(self.heat.overall), tempfile.TemporaryDirectory(prefix="landlore-")

        def done(results: list[Any]) -> None:
            with scratch:
                caption = tr("{truth}, labelled as {given}.", truth=names[row], given=names[column])
                show_dialog(PicturesDialog(self, caption, results[0]["files"]))

        request = ExamplesRequest(row + 1, column + 1, Path(scratch.name))
        self._session.run(tr("finding pictures"), Job.of(request), done)
