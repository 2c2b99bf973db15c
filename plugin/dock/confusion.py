"""The confusion matrix as a shaded table."""

from __future__ import annotations

from qgis.PyQt.QtGui import QColor

from ..bundled.landlore.results import Scores
from ..bundled.landlore.tables import Table, percent
from .widgets import TableView, tooltip

RIGHT, WRONG = "#1f83c3", "#d55e00"
DEEPEST_SHADE = 170


def _cell(share: float) -> str:
    if not share:
        return ""
    return f"{100 * share:.0f}" if share >= 0.005 else "<1"


class ConfusionView(TableView):
    def show_scores(self, scores: Scores) -> None:
        """Columns are numbered like the rows, since names would not fit."""
        names = [score["name"] for score in scores["classes"]]
        matrix = scores["confusion"]
        shares = [[count / max(1, sum(row)) for count in row] for row in matrix]
        rows = [
            [
                f"{row + 1}  {name}",
                *(_cell(share) for share in shares[row]),
            ]
            for row, name in enumerate(names)
        ]
        header = ["Labelled as", *(str(column + 1) for column in range(len(names)))]
        self.show_table(Table("Confusion matrix", header, rows))
        for row, labelled in enumerate(names):
            self.horizontalHeaderItem(row).setToolTip(tooltip(f"Mapped as {labelled}"))
            for column, share in enumerate(shares[row]):
                if share:
                    shade = QColor(RIGHT if row == column else WRONG)
                    shade.setAlpha(round(DEEPEST_SHADE * share**0.6))
                    item = self.item(row, column)
                    item.setBackground(shade)
                    item.setToolTip(
                        tooltip(
                            f"{percent(share)}% of {labelled} ({matrix[row][column]:,} pixels) "
                            f"was mapped as {names[column]}"
                        )
                    )
