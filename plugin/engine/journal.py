"""Landlore's tab in QGIS's Log Messages panel, with its latest lines kept for a bug report."""

from __future__ import annotations

import re
from collections import deque

from qgis.core import Qgis, QgsMessageLog

CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")

recent: deque[str] = deque(maxlen=60)


def without_credentials(text: str) -> str:
    return CREDENTIALS.sub("***@", text)


def log(message: str) -> None:
    message = without_credentials(message)
    recent.append(message)
    QgsMessageLog.logMessage(message, "Landlore", Qgis.MessageLevel.Info, notifyUser=False)
