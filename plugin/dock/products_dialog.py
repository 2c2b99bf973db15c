"""The bands and masks that were found in product folders, for the user to confirm."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.results import DescribedImage
from .widgets import note, ok_and_cancel

ABOUT = tr("Each ticked image becomes a layer in true colour. Landlore reads all its bands.")


class ProductsDialog(QDialog):
    def __init__(self, parent: QWidget, images: Sequence[DescribedImage]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Imagery that was found"))
        self._images, self.tree, table = images, QTreeWidget(), tables.image_table(images)
        self.tree.setHeaderHidden(True)
        self.tree.setWordWrap(True)
        self.tree.setAccessibleName(table.title)
        for image, (name, _, *facts) in zip(images, table.rows):
            item = QTreeWidgetItem(self.tree, [name])
            item.setCheckState(0, Qt.CheckState.Checked)
            bands = QTreeWidgetItem(item, [f"{table.header[1]}: {len(image['bands'])}"])
            for band, file in zip(image["bands"], image["files"]):
                QTreeWidgetItem(bands, [f"{band}: {PurePath(file).name}"])
            for title, fact in zip(table.header[2:], facts):
                QTreeWidgetItem(item, [f"{title}: {fact}"])
        self.tree.expandRecursively(self.tree.model().index(0, 0))
        column = QVBoxLayout(self)
        for widget in (note(ABOUT), self.tree, ok_and_cancel(self)):
            column.addWidget(widget)
        self.resize(34 * self.fontMetrics().height(), 30 * self.fontMetrics().height())

    def chosen(self) -> list[DescribedImage]:
        items = map(self.tree.topLevelItem, range(len(self._images)))
        ticked = (item.checkState(0) == Qt.CheckState.Checked for item in items)
        return [image for image, wanted in zip(self._images, ticked) if wanted]
