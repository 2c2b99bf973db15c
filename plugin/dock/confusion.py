"""A confusion matrix as a shaded table."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.PyQt.QtGui import QColor

from ..bundled.landlore.colours import RIGHT, WRONG
from ..bundled.landlore.language import tr
from ..bundled.landlore.tables import Table, percent
from .widgets import TableView, tooltip


def shade(right: bool, share: float, deepest: int = 170) -> QColor:
    colour = QColor(RIGHT if right else WRONG)
    colour.setAlpha(round(deepest * share**0.6))
    return colour


def _cell(share: float) -> str:
    if not share:
        return ""
    return f"{100 * share:.0f}" if share >= 0.005 else "<1"


class ConfusionView(TableView):
    def show_matrix(self, names: Sequence[str], matrix: Sequence[Sequence[int]], unit: str) -> None:
        """Columns are numbered like the rows, since names would not fit."""
        shares = [[count / max(1, sum(row)) for count in row] for row in matrix]
        rows = [[f"{row + 1}  {name}", *map(_cell, shares[row])] for row, name in enumerate(names)]
        header = [tr("Labelled as"), *(str(column + 1) for column in range(len(names)))]
        self.show_table(Table(tr("Confusion matrix"), header, rows))
        for row, labelled in enumerate(names):
            mapped_as = tr("Mapped as {name}", name=labelled)
            self.horizontalHeaderItem(row).setToolTip(tooltip(mapped_as))
            for column, share in enumerate(shares[row]):
                if share:
                    text = tr(
                        "{share}% of {labelled} ({count} {unit}) was mapped as {mapped}",
                        share=percent(share),
                        labelled=labelled,
                        count=f"{matrix[row][column]:,}",
                        unit=unit,
                        mapped=names[column],
                    )
                    self.item(row, column).setBackground(shade(row == column, share))
                    self.item(row, column).setToolTip(tooltip(text))
