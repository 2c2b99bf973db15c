"""The loss of the training that is running, as it falls."""

from __future__ import annotations

from qgis.PyQt.QtCore import QEvent, QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPalette, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QWidget

from ..bundled.landlore.colours import LINES
from ..bundled.landlore.language import tr
from ..bundled.landlore.results import Event
from .widgets import tooltip

HEIGHT_LINES = 5
BINS = 150  # the steps in each are averaged, so that a run of any length draws at once


class LossCurve(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.bins: dict[int, list[float]] = {}
        self._done = 0.0
        self.setAccessibleName(tr("Curve of the training loss"))
        self.setFixedHeight(HEIGHT_LINES * self.fontMetrics().height())
        self.clear()

    def clear(self) -> None:
        self.bins, self._done = {}, 0
        self.hide()

    def extend(self, event: Event) -> None:
        if event["trained"] < self._done:  # another training has begun
            self.bins = {}
        self._done, losses = event["trained"], event["losses"]
        self.bins.setdefault(round(self._done * BINS), []).append(sum(losses.values()))
        self.setToolTip(tooltip("\n".join(f"{name}: {loss:.3g}" for name, loss in losses.items())))
        self.show()
        self.update()

    def paintEvent(self, event: QEvent) -> None:
        means = {at: sum(losses) / len(losses) for at, losses in self.bins.items()}
        if not means:
            return
        painter, margin = QPainter(self), self.fontMetrics().height() / 4
        plot = QRectF(self.rect()).adjusted(margin, margin, -margin, -margin)
        low, high = min(0, *means.values()), max(1e-9, *means.values())
        points = [
            plot.bottomLeft()
            + QPointF(plot.width() * at / BINS, -plot.height() * (loss - low) / (high - low))
            for at, loss in means.items()
        ]
        painter.fillRect(self.rect(), self.palette().color(QPalette.ColorRole.Base))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(LINES[0]), 1.5))
        painter.drawPolyline(QPolygonF(points))
        painter.setPen(self.palette().color(QPalette.ColorRole.Text))
        corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
        painter.drawText(plot, corner, tr("Loss {loss}", loss=f"{means[max(means)]:.3g}"))
