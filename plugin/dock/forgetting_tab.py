"""The Forgetting tab: every domain's score after every step, and what lies behind it."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsFileUtils
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import HoldoutRequest, ReportRequest
from ..engine.job import Job
from ..layers.maps import add_holdout_layer, new_path
from ..session import Session
from .chart import Chart
from .comparison import ComparisonPanel
from .confusion import ConfusionView
from .scene_confusion import SceneConfusion
from .widgets import TableView, column_of, note, shrinkable, swatch, tooltip

EMPTY = tr(
    "Each time you add a domain, all domains are scored again on labels that the model never "
    "trained on. Their scores will be charted here: a line that falls is a domain being forgotten."
)
SCORE = {
    "segment": tr(
        "The score is how well the map overlaps labels that it was not trained on, averaged over "
        "the classes; 100 is perfect."
    ),
    "scene": tr(
        "The score is the share of held-out scenes that get the right class, with no domain given."
    ),
}
FALLING = tr("A falling line is a domain being forgotten.")
ALWAYS_RIGHT = tr("Choosing the domain automatically gives the same scores.")
STEPS = tr(
    "Forgotten: a domain's best earlier score minus its score now, on the same labels. BWT or ATF: "
    "how far the earlier domains have fallen on average; 0 is ideal. Before learning: the score on "
    "a step's new labels just before it, over the classes that the model knew."
)
CONFUSION = tr(
    "Of the pixels labelled as each class, the percentage mapped as each numbered class."
)
CLASS_COLUMNS = (
    tr("Overlap of the class's map and labels, over all that either covers"),
    tr("How much of what was mapped as the class really is"),
    tr("How much of the class was found"),
)


class ForgettingTab(QWidget):
    def __init__(self, session: Session, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        self.empty, self.content = note(EMPTY), QWidget()
        self.verdict, self.chart, self.reading = note(bold=True), Chart(), note()
        self.export = QPushButton(tr("Export chart…"))
        self.open_report = QPushButton(tr("Open the report"))
        self.holdout = QPushButton(tr("Show the hold-out on the map"))
        self.holdout.setToolTip(
            tooltip(
                tr("The labels that were kept for scoring, and where the model is wrong on them")
            )
        )
        self.steps, self.classes, self.confusion = TableView(), TableView(), ConfusionView()
        self.scenes, self._about_confusion = SceneConfusion(session), note(CONFUSION)
        self.comparison = ComparisonPanel(session)
        self.domain, self.basis = shrinkable(QComboBox()), note()
        self.domain.setAccessibleName(tr("Domain"))

        below_chart, choice = QHBoxLayout(), QHBoxLayout()
        below_chart.addWidget(note(tr("Score after each step"), bold=True), 1)
        below_chart.addWidget(self.export)
        choice.addWidget(note(tr("Classes of"), bold=True))
        choice.addWidget(self.domain, 1)
        column_of(
            self.content,
            *(self.verdict, self.open_report, self.chart, self.reading, below_chart, self.steps),
            *(note(STEPS), self.comparison, choice, self.basis, self.classes, self.holdout),
            note(tr("What is mistaken for what"), bold=True),
            *(self.confusion, self._about_confusion, self.scenes),
        )
        outer = QVBoxLayout(self)
        outer.addWidget(self.empty)
        outer.addWidget(self.content)
        outer.addStretch()

        bar = self.steps.horizontalScrollBar()
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end))  # the latest steps matter most
        self.export.clicked.connect(session.reporting(self._export))
        self.domain.currentIndexChanged.connect(self._show_domain)
        self.open_report.clicked.connect(self._open_report)
        self.holdout.clicked.connect(self._show_holdout)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._show_report)
        self._show_report()

    def _update(self) -> None:
        for button in (self.open_report, self.holdout):
            button.setEnabled(self._session.can_run)

    def _open_report(self) -> None:
        path = new_path(self._session.maps_folder, "", "report.html")
        self._session.run(
            tr("writing the report"),
            Job.of(ReportRequest(path)),
            lambda _: QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))),
        )

    def _show_holdout(self) -> None:
        name, options = self.domain.currentText(), self._session.engine_options()
        path = new_path(self._session.maps_folder, name, "hold-out.gpkg")

        def done(_: object) -> None:
            layer = add_holdout_layer(str(path), name)
            box = self._canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent())
            if not self._canvas.extent().intersects(box):
                self._canvas.zoomToFeatureExtent(box)

        self._session.run(
            tr("mapping the hold-out"), Job.of(HoldoutRequest(name, path, **options)), done
        )

    def _show_report(self) -> None:
        report = self._session.report
        self.empty.setVisible(report is None)
        self.content.setVisible(report is not None)
        self.domain.clear()
        if report is not None:
            self.verdict.setText(tables.verdict(report))
            scenes, domains = report["overall"], report["domains"]
            chosen = [domain for domain in domains if domain["automatic"][-1] is not None]
            alike = len(chosen) > 1 and not any(map(tables.differs_if_automatic, chosen))
            sentences = [SCORE[report["task"]], FALLING, report["remark"], ALWAYS_RIGHT * alike]
            self.reading.setText(" ".join(sentences))
            self.scenes.setVisible(scenes is not None)
            self.confusion.setVisible(scenes is None)
            self._about_confusion.setVisible(scenes is None)
            if scenes is not None:
                self.scenes.show_overall(scenes)
            self.chart.show_report(report)
            self.steps.show_table(tables.step_table(report))
            self.domain.addItems([domain["name"] for domain in report["domains"]])
            self.domain.setCurrentIndex(self.domain.count() - 1)

    def _show_domain(self, index: int) -> None:
        if self._session.report is None or index < 0:
            return
        domain, task = self._session.report["domains"][index], self._session.report["task"]
        resolution = tables.working_resolution(domain) if task == "segment" else ""
        self.basis.setText(f"{tables.summary(domain, task)} {domain['basis']} {resolution}")
        self.classes.show_table(tables.class_table(domain, task))
        for row, score in enumerate(domain["classes"]):
            self.classes.verticalHeaderItem(row).setIcon(swatch(score["colour"]))
        for column, meaning in enumerate(CLASS_COLUMNS):
            self.classes.horizontalHeaderItem(column).setToolTip(tooltip(meaning))
        if task == "segment":
            self.confusion.show_matrix(
                [c["name"] for c in domain["classes"]], domain["confusion"], tables.unit(task)
            )

    def _export(self) -> None:
        start = str(self._session.maps_folder.with_name("forgetting"))
        kinds = tr("PNG image (*.png);;SVG drawing (*.svg)")
        path, kind = QFileDialog.getSaveFileName(self, tr("Export chart"), start, kinds)
        if path:
            named = Path(path).suffix.lower() in (".png", ".svg")
            self.chart.export(
                Path(path if named else QgsFileUtils.addExtensionFromFilter(path, kind))
            )
