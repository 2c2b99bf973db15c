"""Choosing how a new model learns, and the settings of its next step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import BACKBONE_SIZES, PRESETS, typed_settings
from ..bundled.landlore.results import StrategyInfo
from ..session import Session
from .widgets import folder_picker, note, show_rows, shrinkable, tooltip


def _automatic_or(texts: Iterable[str], values: Iterable[str], about: str) -> QComboBox:
    box = shrinkable(QComboBox())
    box.addItem(tr("Automatic"))
    for text, value in zip(texts, values, strict=True):
        box.addItem(text, value)
    box.setToolTip(tooltip(about))
    return box


def preset_box() -> QComboBox:
    about = tr(
        "quick learns a domain in minutes on a laptop. paper has the published values, and needs a "
        "GPU. Automatic chooses by the device."
    )
    return _automatic_or(PRESETS, PRESETS, about)


def _backbone_box() -> QComboBox:
    about = tr(
        "The network that a model sees imagery with; a model keeps its first. The large one maps "
        "better and 4 times slower, and is a download of 346 MB. Automatic takes it for fully "
        "checked areas."
    )
    return _automatic_or((tr("Small"), tr("Large")), BACKBONE_SIZES, about)


def settings_box() -> QLineEdit:
    box = QLineEdit()
    box.setPlaceholderText(tr("Such as epochs=20 rate=0.001"))
    return box


class StrategyPicker:
    """Rows of a form."""

    def __init__(self, session: Session, rows: QFormLayout) -> None:
        self._session, self._rows, self._task = session, rows, ""
        self.strategy, self.summary, self.preset = shrinkable(QComboBox()), note(), preset_box()
        self.replay, self.changes = QCheckBox(tr("Keep the training images")), settings_box()
        self.backbone, self.unlabelled = _backbone_box(), folder_picker()
        self.unlabelled.setToolTip(tr("A folder of scenes without labels, to learn from as well"))
        self.unlabelled.lineEdit().setPlaceholderText(tr("The raster's unlabelled parts"))
        rows.addRow(tr("Strategy"), self.strategy)
        rows.addRow(self.summary)
        for label, widget in (
            (tr("Backbone"), self.backbone),
            *((tr("Preset"), self.preset), (tr("Replay"), self.replay)),
            *((tr("Settings"), self.changes), (tr("Unlabelled"), self.unlabelled)),
        ):
            rows.addRow(label, widget)
        self.strategy.currentIndexChanged.connect(self._follow_strategy)
        self.preset.currentIndexChanged.connect(self._update)
        self.replay.toggled.connect(self._update)
        self._update()

    @property
    def trains(self) -> bool:
        report, chosen = self._session.report, self._chosen()
        return report["trains"] if report else bool(chosen and chosen["trains"])

    @property
    def previews(self) -> bool:
        """Until the engine has listed the strategies, the default is meant."""
        report, chosen = self._session.report, self._chosen()
        return report["can_preview"] if report else chosen is None or chosen["previews"]

    def offer(self, task: str) -> None:
        report = self._session.report
        names = (
            [report["strategy"]] if report else [s["name"] for s in self._session.strategies(task)]
        )
        listed = [self.strategy.itemText(index) for index in range(self.strategy.count())]
        if (task, names) != (self._task, listed):
            self._task = task
            self.strategy.clear()
            self.strategy.addItems(names)
        self._update()

    def options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"strategy": self.strategy.currentText() or None}
        if self._has_backbones() and self._session.report is None:
            options["backbone_size"] = self.backbone.currentData()
        if self.trains:
            options["set"] = typed_settings(self.changes.text())
            if self._session.report is None:
                options["preset"] = self.preset.currentData()
            if self._offers_replay():
                options["set"].setdefault("replay", self.replay.isChecked())
            if self._settings().get("contrast_weight"):
                options["unlabelled"] = self.unlabelled.filePath() or None
        return options

    def _chosen(self) -> StrategyInfo | None:
        known = self._session.strategies(self._task)
        return next((own for own in known if own["name"] == self.strategy.currentText()), None)

    def _settings(self) -> dict[str, Any]:
        report, chosen = self._session.report, self._chosen()
        if report is not None:
            return report["settings"]
        return chosen["settings"][self.preset.currentData() or PRESETS[0]] if chosen else {}

    def _has_backbones(self) -> bool:
        return self._task == "segment" and not self.trains

    def _offers_replay(self) -> bool:
        return self._session.report is None and "replay" in self._settings()

    def _follow_strategy(self) -> None:
        self.changes.clear()
        self.replay.setChecked(bool(self._settings().get("replay")))
        self._update()

    def _update(self) -> None:
        new, chosen, settings = self._session.report is None, self._chosen(), self._settings()
        keeps = self.replay.isChecked() if self._offers_replay() else settings.get("replay")
        summary = chosen["summary"] if chosen else ""
        self.summary.setText(f"{summary} {tables.KEEPS_IMAGES}" if keeps else summary)
        self.strategy.setEnabled(new)
        fixed = tr("A model keeps its strategy. Click New to start one with another.")
        self.strategy.setToolTip("" if new else fixed)
        self.changes.setToolTip(tooltip("\n".join(f"{k}={v}" for k, v in settings.items())))
        self._show_backbone()
        show_rows(self._rows, [self.preset], new and self.trains)
        show_rows(self._rows, [self.replay], self._offers_replay())
        show_rows(self._rows, [self.changes], self.trains)
        show_rows(self._rows, [self.unlabelled], bool(settings.get("contrast_weight")))

    def _show_backbone(self) -> None:
        if report := self._session.report:
            self.backbone.setCurrentIndex(self.backbone.findData(report["backbone_size"]))
        elif not self.backbone.isEnabledTo(self.backbone.parentWidget()):
            self.backbone.setCurrentIndex(0)  # it showed the last model's, which is no choice
        self.backbone.setEnabled(report is None)
        show_rows(self._rows, [self.backbone], self._has_backbones())
