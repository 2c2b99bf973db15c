"""Small widgets that several tabs use. Names from users stay plain text in all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from html import escape

from qgis.gui import QgsCollapsibleGroupBoxBasic, QgsFileWidget, QgsScrollArea, QgsSpinBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QFrame,
    QHeaderView,
    QLabel,
    QLayout,
    QListWidget,
    QMessageBox,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ..bundled.landlore.language import tr
from ..bundled.landlore.tables import Table

SWATCH_SIDE = 12


def note(text: str = "", bold: bool = False) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    font = label.font()
    font.setBold(bold)
    label.setFont(font)
    return label


def tooltip(text: str) -> str:
    return "<qt>" + escape(text).replace("\n", "<br>") + "</qt>"


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(SWATCH_SIDE, SWATCH_SIDE)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)


def shrinkable(combo: QComboBox) -> QComboBox:
    """Long names must not widen the dock."""
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setMinimumContentsLength(6)
    combo.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return combo


def form(parent: QWidget | None = None) -> QFormLayout:
    layout = QFormLayout(parent)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
    return layout


def column_of(parent: QWidget, *parts: QWidget | QLayout) -> QVBoxLayout:
    column = QVBoxLayout(parent)
    column.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        (column.addLayout if isinstance(part, QLayout) else column.addWidget)(part)
    return column


def fit_rows(items: QListWidget, most: int) -> None:
    rows = min(items.count(), most) * items.sizeHintForRow(0)
    items.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    items.setFixedHeight(rows + 2 * items.frameWidth())


def show_rows(layout: QFormLayout, fields: Iterable[QWidget], visible: bool) -> None:
    for field in fields:
        field.setVisible(visible)
        layout.labelForField(field).setVisible(visible)


def number(least: float, default: float, most: float, suffix: str) -> QgsSpinBox:
    box = QgsSpinBox()
    box.setRange(round(least), round(most))
    box.setSuffix(suffix)
    box.setClearValue(round(default))
    box.clear()
    return box


def folder_picker() -> QgsFileWidget:
    picker = QgsFileWidget()
    picker.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
    return picker


def show_dialog(dialog: QDialog, accepted: Callable[[], None] | None = None) -> None:
    if accepted is not None:
        dialog.accepted.connect(accepted)
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def confirm(parent: QWidget, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    answer = QMessageBox.question(
        parent, "Landlore", tooltip(question), buttons.Yes | buttons.No, buttons.No
    )
    return answer == buttons.Yes


def ask(parent: QWidget, question: str, action: str, accepted: Callable[[], None]) -> None:
    """Unlike `confirm`, it returns at once, so a task that has just ended may call it."""
    buttons = QMessageBox.StandardButton
    box = QMessageBox(
        QMessageBox.Icon.Question,
        "Landlore",
        tooltip(question),
        buttons.Ok | buttons.Cancel,
        parent,
    )
    box.button(buttons.Ok).setText(action)
    box.button(buttons.Ok).clicked.connect(lambda: accepted())
    show_dialog(box)


def advanced_box() -> QgsCollapsibleGroupBoxBasic:
    box = QgsCollapsibleGroupBoxBasic(tr("Advanced"))
    form(box)
    return box


def ok_and_cancel(dialog: QDialog) -> QDialogButtonBox:
    kinds = QDialogButtonBox.StandardButton
    buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons


def scrolling(content: QWidget) -> QgsScrollArea:
    area = QgsScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area


class TableView(QTableWidget):
    """A read-only table as tall as its rows. Its first column names them, and does not scroll."""

    def __init__(self, max_rows: int | None = 12, name_width: int = 22) -> None:
        """Without `max_rows` it fills the room that it is given. `name_width` is in characters."""
        super().__init__()
        self._max_rows, self._name_width = max_rows, name_width
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setWordWrap(False)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setMinimumSectionSize(0)
            header.setHighlightSections(False)
        self.verticalHeader().setDefaultSectionSize(round(self.fontMetrics().height() * 1.5))
        self.horizontalScrollBar().rangeChanged.connect(self._fit_height)
        self._widths: list[int] = []

    def show_table(self, table: Table) -> None:
        self.clear()
        self.setAccessibleName(table.title)
        self.setColumnCount(len(table.header) - 1)
        self.setRowCount(len(table.rows))
        self.setHorizontalHeaderLabels(table.header[1:])
        metrics = self.fontMetrics()
        widest = self._name_width * metrics.averageCharWidth()
        for row, (name, *cells) in enumerate(table.rows):
            heading = QTableWidgetItem(
                metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, widest)
            )
            heading.setToolTip(tooltip(name))
            self.setVerticalHeaderItem(row, heading)
            for column, text in enumerate(cells):
                if text:
                    item = QTableWidgetItem(text)
                    item.setTextAlignment(
                        Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                    )
                    self.setItem(row, column, item)
        self._widths = [
            max(map(metrics.horizontalAdvance, set(texts))) + metrics.height() * 3 // 4
            for texts in list(zip(table.header, *table.rows))[1:]
        ]
        self._fit_width()
        self._fit_height()

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        self._fit_width()

    def _fit_width(self) -> None:
        spare = max(0, self.viewport().width() - sum(self._widths))
        for column, width in enumerate(self._widths):
            self.setColumnWidth(column, width + spare // len(self._widths))

    def _fit_height(self) -> None:
        if self._max_rows is None:
            return
        rows = min(self.rowCount(), self._max_rows) * self.verticalHeader().defaultSectionSize()
        bar = self.horizontalScrollBar()
        below = bar.sizeHint().height() if bar.maximum() else 0
        header = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(header + rows + below + 2 * self.frameWidth())
