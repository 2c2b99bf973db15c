"""The Forgetting tab: every domain's score after every step, and what lies behind it."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsFileUtils
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ..bundled.landlore import tables
from ..session import Session
from .chart import Chart
from .comparison import ComparisonPanel
from .confusion import ConfusionView
from .scene_confusion import SceneConfusion
from .widgets import TableView, note, shrinkable, swatch, tooltip

EMPTY = (
    "Each time you add a domain, all domains are scored again on labels that the model never "
    "trained on. Their scores will be charted here: a line that falls is a domain being forgotten."
)
SCORE = {
    "segment": "The score is how well the map overlaps labels that it was not trained on, averaged "
    "over the classes; 100 is perfect.",
    "scene": "The score is the share of held-out scenes that get the right class, with no domain "
    "given.",
}
FALLING = "A falling line is a domain being forgotten."
ALWAYS_RIGHT = "Choosing the domain automatically gives the same scores."
STEPS = (
    "Forgotten: a domain's best earlier score minus its score now, on the same labels. BWT or ATF: "
    "how far the earlier domains have fallen on average; 0 is ideal. Before learning: the score on "
    "a step's new labels just before it, over the classes that the model knew."
)
CONFUSION = "Of the pixels labelled as each class, the percentage mapped as each numbered class."
CLASS_COLUMNS = {
    "IoU": "Overlap of the class's map and labels, over all that either covers",
    "Precision": "How much of what was mapped as the class really is",
    "Recall": "How much of the class was found",
}


class ForgettingTab(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.empty, self.content = note(EMPTY), QWidget()
        self.verdict, self.chart, self.reading = note(bold=True), Chart(), note()
        self.export = QPushButton("Export chart…")
        self.steps, self.classes, self.confusion = TableView(), TableView(), ConfusionView()
        self.scenes, self._about_confusion = SceneConfusion(session), note(CONFUSION)
        self.comparison = ComparisonPanel(session)
        self.domain, self.basis = shrinkable(QComboBox()), note()

        below_chart, choice = QHBoxLayout(), QHBoxLayout()
        below_chart.addWidget(note("Score after each step", bold=True), 1)
        below_chart.addWidget(self.export)
        choice.addWidget(note("Classes of", bold=True))
        choice.addWidget(self.domain, 1)
        column = QVBoxLayout(self.content)
        column.setContentsMargins(0, 0, 0, 0)
        for part in (
            *(self.verdict, self.chart, self.reading, below_chart, self.steps, note(STEPS)),
            self.comparison,
            *(choice, self.basis, self.classes),
            *(
                note("What is mistaken for what", bold=True),
                self.confusion,
                self._about_confusion,
                self.scenes,
            ),
        ):
            (column.addLayout if isinstance(part, QHBoxLayout) else column.addWidget)(part)
        outer = QVBoxLayout(self)
        outer.addWidget(self.empty)
        outer.addWidget(self.content)
        outer.addStretch()

        bar = self.steps.horizontalScrollBar()
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end))  # the latest steps matter most
        self.export.clicked.connect(session.reporting(self._export))
        self.domain.currentIndexChanged.connect(self._show_domain)
        session.model_changed.connect(self._show_report)
        self._show_report()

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
        self.basis.setText(f"{tables.summary(domain, task)} {domain['basis']}")
        table = tables.class_table(domain, task)
        self.classes.show_table(table)
        for row, score in enumerate(domain["classes"]):
            self.classes.verticalHeaderItem(row).setIcon(swatch(score["colour"]))
        for name, meaning in CLASS_COLUMNS.items():
            self.classes.horizontalHeaderItem(table.header.index(name) - 1).setToolTip(
                tooltip(meaning)
            )
        if task == "segment":
            self.confusion.show_matrix(
                [c["name"] for c in domain["classes"]], domain["confusion"], "pixels"
            )

    def _export(self) -> None:
        start = str(self._session.maps_folder.with_name("forgetting"))
        kinds = "PNG image (*.png);;SVG drawing (*.svg)"
        path, kind = QFileDialog.getSaveFileName(self, "Export chart", start, kinds)
        if path:
            named = Path(path).suffix.lower() in (".png", ".svg")
            self.chart.export(
                Path(path if named else QgsFileUtils.addExtensionFromFilter(path, kind))
            )
