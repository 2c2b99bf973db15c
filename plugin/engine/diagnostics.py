"""What a bug report needs. It is in English, and holds no password and no home folder."""

from __future__ import annotations

import os
import platform
import sys
from pathlib import Path

from osgeo import gdal
from qgis.core import Qgis
from qgis.PyQt.QtCore import QSysInfo, qVersion

from ..bundled.landlore import __version__
from ..settings import EngineSettings
from . import journal
from .install.index import package_index
from .installation import Installation
from .proxy import proxy_variables

LOG_LINES = 150


def diagnostics(settings: EngineSettings, device: str | None) -> str:
    installation = Installation.locate()
    proxy = {**os.environ, **proxy_variables()}
    facts = {
        "Landlore": __version__,
        "QGIS": f"{Qgis.version()}, Qt {qVersion()}, GDAL {gdal.__version__}",
        "QGIS's Python": platform.python_version(),
        "System": f"{QSysInfo.prettyProductName()}, {sys.platform} {QSysInfo.kernelVersion()}",
        "Processor": f"{QSysInfo.currentCpuArchitecture()}, {os.cpu_count()} cores",
        "Own Python": settings.own_python,
        "Device": f"{settings.device}, running on {device or 'nothing yet'}",
        "Backbone folder": settings.backbone,
        "Proxy": proxy.get("HTTPS_PROXY") or proxy.get("https_proxy"),
        "Index": package_index(),
        "Engine folder": f"{installation.root}, {installation.free_bytes() / 1e9:.1f} GB free",
        "Engine ready": "yes" if installation.ready_python() else "no",
        **{f"Installed {name}": value for name, value in installation.record().items()},
    }
    lines = [f"{name}: {value or 'none'}" for name, value in facts.items()]
    if installation.log.is_file():
        logged = installation.log.read_text(encoding="utf-8", errors="replace").splitlines()
        lines += ["", "Last install:", *logged[-LOG_LINES:]]
    lines += ["", "Latest messages:", *journal.recent.copy()]
    return journal.without_credentials("\n".join(lines)).replace(f"{Path.home()}{os.sep}", "~/")
