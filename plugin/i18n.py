"""Speaking QGIS's language, where `resources/i18n` has it."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

from .bundled.landlore.language import translate_with

FOLDER = Path(__file__).parent / "resources" / "i18n"
CONTEXT = "@default"  # where Qt's tools file the strings of a plain `tr`


def install_translation() -> QTranslator:
    """Call it before other modules are imported. It lasts as long as its result is kept."""
    translator = QTranslator()
    if translator.load(QLocale(QgsApplication.locale()), "landlore", "_", str(FOLDER)):
        QCoreApplication.installTranslator(translator)
        translate_with(partial(QCoreApplication.translate, CONTEXT))
    return translator
