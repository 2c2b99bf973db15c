"""The chart of every domain's score after every step, drawn with QPainter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from qgis.PyQt.QtCore import QEvent, QPointF, QRect, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QColor, QImage, QMouseEvent, QPainter, QPalette, QPen, QPolygonF
from qgis.PyQt.QtSvg import QSvgGenerator
from qgis.PyQt.QtWidgets import QSizePolicy, QToolTip, QWidget

from ..bundled.landlore.colours import LINES
from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.results import Report
from ..bundled.landlore.tables import differs_if_automatic, metric, percent, step_title
from .widgets import tooltip

PLOT_LINES = 14  # the height without the legend, in lines of text
MAX_LEGEND_CHARACTERS = 28
EXPORT_WIDTH, EXPORT_SCALE = 720, 2
CENTRED = Qt.AlignmentFlag.AlignCenter


class Line(NamedTuple):
    name: str
    scores: Sequence[float | None]  # fractions, one for each step
    pen: QPen
    joined: bool = True  # otherwise its points are rings


def pen_of(index: int, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    turn, hue = divmod(index, len(LINES))
    return QPen(QColor(LINES[hue]).darker(100 + 45 * (turn % 3)), 2, style)


class Chart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._steps: list[str] = []
        self._y_title = ""
        self._hovered: int | None = None
        self.setMouseTracking(True)
        self.setAccessibleName(tr("Chart of each domain's score after each step"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_report(self, report: Report) -> None:
        lines = []
        for index, domain in enumerate(report["domains"]):
            lines.append(Line(domain["name"], domain["history"], pen_of(index)))
            if differs_if_automatic(domain):
                dotted = pen_of(index, Qt.PenStyle.DotLine)
                name = tr("{domain}, automatic", domain=domain["name"])
                lines.append(Line(name, domain["automatic"], dotted))
        before = [step["before"] for step in report["steps"]]
        if any(score is not None for score in before):
            grey = pen_of(len(LINES) - 1)
            lines.append(Line(tr("before learning"), before, grey, joined=False))
        self.show_lines(lines, [step_title(step) for step in report["steps"]], report["task"])

    def show_lines(self, lines: list[Line], steps: Sequence[str], task: str) -> None:
        self.lines, self._y_title = lines, tr("Score ({metric}, %)", metric=metric(task))
        self._steps = [
            tr("After step {number}: {title}", number=number, title=title)
            for number, title in enumerate(steps, 1)
        ]
        self._hovered = None
        self.setFixedHeight(self._height_for(self.width()))
        self.update()

    def export(self, path: Path) -> None:
        """Save as SVG or PNG, by the suffix, in black on white whatever the theme."""
        size = QSize(EXPORT_WIDTH, self._height_for(EXPORT_WIDTH) + 6 * self._em)
        vector = path.suffix.lower() == ".svg"
        if vector:
            device = QSvgGenerator()
            device.setFileName(str(path))
            device.setResolution(self.logicalDpiX())
            device.setSize(size)
            device.setViewBox(QRect(0, 0, size.width(), size.height()))
        else:
            device = QImage(size * EXPORT_SCALE, QImage.Format.Format_RGB32)
            device.setDevicePixelRatio(EXPORT_SCALE)
        painter = QPainter()
        drawn = painter.begin(device)
        if drawn:
            self._draw(painter, size, QColor("black"), QColor("white"), hovered=None)
            painter.end()
        if not drawn or not (vector or device.save(str(path), "PNG")):
            raise InputError(tr("Cannot write '{path}'. Choose another folder.", path=path))

    def paintEvent(self, event: QEvent) -> None:
        if self.lines:
            ink, paper = (
                self.palette().color(role)
                for role in (QPalette.ColorRole.Text, QPalette.ColorRole.Base)
            )
            self._draw(QPainter(self), self.size(), ink, paper, self._hovered)

    def resizeEvent(self, event: QEvent) -> None:
        self.setFixedHeight(self._height_for(self.width()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self.lines:
            return
        plot = self._plot(self.size())
        step = min(range(len(self._steps)), key=lambda s: abs(self._x(plot, s) - event.pos().x()))
        scores = [
            f"{line.name}: {percent(line.scores[step])}"
            for line in self.lines
            if line.scores[step] is not None
        ]
        text = tooltip("\n".join([self._steps[step], *scores]))
        QToolTip.showText(self.mapToGlobal(event.pos()), text, self)
        self._hovered = step
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    @property
    def _em(self) -> int:
        return self.fontMetrics().height()

    def _height_for(self, width: int) -> int:
        return round(PLOT_LINES * self._em + self._legend_height(width))

    def _legend(self, width: int) -> list[tuple[str, QPointF]]:
        """Each line's label, and its place relative to the legend's corner."""
        metrics, entries, x, y = self.fontMetrics(), [], 0.0, 0.0
        widest = MAX_LEGEND_CHARACTERS * metrics.averageCharWidth()
        for line in self.lines:
            label = metrics.elidedText(line.name, Qt.TextElideMode.ElideMiddle, widest)
            needed = metrics.horizontalAdvance(label) + 2.5 * self._em
            if x and x + needed > width:
                x, y = 0, y + 1.2 * self._em
            entries.append((label, QPointF(x, y)))
            x += needed
        return entries

    def _legend_height(self, width: int) -> float:
        entries = self._legend(width)
        return entries[-1][1].y() + 1.5 * self._em if entries else 0

    def _plot(self, size: QSize) -> QRectF:
        em, legend = self._em, self._legend_height(size.width())
        return QRectF(3.4 * em, em, size.width() - 4.2 * em, size.height() - legend - 4 * em)

    def _x(self, plot: QRectF, step: int) -> float:
        return plot.left() + plot.width() * (step + 0.5) / len(self._steps)

    def _ticks(self) -> range:
        """Up to 100 and at least 40 points high, so that a small change looks small."""
        scores = [score for line in self.lines for score in line.scores if score is not None]
        lowest = max(0, min(60, 100 * min(scores, default=0) - 2))
        gap = 20 if lowest < 40 else 10
        return range(int(lowest // gap) * gap, 101, gap)

    def _draw(
        self, painter: QPainter, size: QSize, ink: QColor, paper: QColor, hovered: int | None
    ) -> None:
        plot, ticks, em = self._plot(size), self._ticks(), self._em

        def y_of(points: float) -> float:
            return plot.bottom() - plot.height() * (points - ticks[0]) / (100 - ticks[0])

        painter.setFont(self.font())
        painter.fillRect(QRect(0, 0, size.width(), size.height()), paper)
        faint = QColor(ink)
        faint.setAlpha(40)
        if hovered is not None:
            band = QRectF(self._x(plot, hovered) - em / 2, plot.top(), em, plot.height())
            painter.fillRect(band, faint)
        for tick in ticks:
            y = round(y_of(tick))
            painter.setPen(ink if tick == ticks[0] else faint)
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            painter.setPen(ink)
            painter.drawText(QRectF(1.4 * em, y - em, 2 * em, 2 * em), CENTRED, str(tick))
        self._draw_axis_labels(painter, plot)

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        corner = QPointF(0.6 * em, plot.bottom() + 3.6 * em)
        for index, (label, place) in enumerate(self._legend(size.width())):
            line, key = self.lines[index], corner + place
            scored = [(step, s) for step, s in enumerate(line.scores) if s is not None]
            points = [QPointF(self._x(plot, step), y_of(100 * score)) for step, score in scored]
            painter.setPen(line.pen)
            painter.setBrush(line.pen.color() if line.joined else paper)
            if line.joined:
                painter.drawPolyline(QPolygonF(points))
                painter.drawLine(key, key + QPointF(1.2 * em, 0))
                painter.setPen(Qt.PenStyle.NoPen)
            for point in [*points, key + QPointF(0.6 * em, 0)]:
                painter.drawEllipse(point, em / 5, em / 5)
            painter.setPen(ink)
            painter.drawText(key + QPointF(1.5 * em, 0.3 * em), label)

    def _draw_axis_labels(self, painter: QPainter, plot: QRectF) -> None:
        em, steps = self._em, len(self._steps)
        painter.drawLine(plot.topLeft(), plot.bottomLeft())
        for step in range(0, steps, math.ceil(steps * 2 * em / max(plot.width(), 1))):
            box = QRectF(self._x(plot, step) - em, plot.bottom(), 2 * em, 1.4 * em)
            painter.drawText(box, CENTRED, str(step + 1))
        painter.drawText(plot.translated(0, plot.height() / 2 + 2 * em), CENTRED, tr("Step"))
        painter.save()
        painter.translate(0, plot.bottom())
        painter.rotate(-90)
        painter.drawText(QRectF(0, 0, plot.height(), 1.6 * em), CENTRED, self._y_title)
        painter.restore()
