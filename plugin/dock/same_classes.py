"""Saying which of the labels' classes the model already knows under another name."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

from qgis.gui import QgsCollapsibleGroupBoxBasic
from qgis.PyQt.QtWidgets import QComboBox

from ..bundled.landlore.language import tr
from ..bundled.landlore.names import kind_of_cover, name_key
from .widgets import form, note, shrinkable

MAX_ROWS = 30


class SameClasses(QgsCollapsibleGroupBoxBasic):
    def __init__(self) -> None:
        super().__init__(tr("Classes that the model knows by another name"))
        self.choices: dict[str, QComboBox] = {}
        self._shown: tuple[list[str], list[str]] = ([], [])
        form(self)
        self.hide()

    def offer(self, names: Sequence[str], known: Sequence[str]) -> None:
        keys = set(map(name_key, known))
        unknown = [name for name in names if name_key(name) not in keys][:MAX_ROWS] if known else []
        if (unknown, list(known)) == self._shown:
            return
        self._shown, self.choices = (unknown, list(known)), {}
        self.setCollapsed(False)
        while self.layout().rowCount():
            self.layout().removeRow(0)
        about = tr("A domain with few labels borrows from domains that have the same classes.")
        self.layout().addRow(note(about))
        for name in unknown:
            self.choices[name] = combo = shrinkable(QComboBox())
            combo.addItem(tr("is a new class"))
            for other in sorted(known, key=lambda other: _likeness(name, other), reverse=True):
                combo.addItem(tr("is {name}", name=other), other)
            label = note(name)
            label.setWordWrap(False)
            self.layout().addRow(label, combo)
        self.setVisible(bool(unknown))
        self.setCollapsed(not any(_likeness(a, b) > 0.8 for a in unknown for b in known))

    def pairs(self) -> list[str]:
        chosen = {name: combo.currentData() for name, combo in self.choices.items()}
        return [f"{name}={other}" for name, other in chosen.items() if other]


def _likeness(name: str, other: str) -> float:
    """Above 1 for the same kind of cover; otherwise by spelling."""
    kind = kind_of_cover(name)
    same_kind = kind is not None and kind == kind_of_cover(other)
    return same_kind + SequenceMatcher(None, name_key(name), name_key(other)).ratio()
