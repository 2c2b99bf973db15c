"""The environment of the engine's process, with QGIS's own libraries kept out of it."""

from __future__ import annotations

import os
from pathlib import Path

from qgis.core import QgsApplication

from .proxy import proxy_variables

BUNDLED = Path(__file__).resolve().parent.parent / "bundled"

QGIS_ONLY = (
    "PYTHONHOME",
    "PYTHONEXECUTABLE",
    "PYTHONSTARTUP",
    "VIRTUAL_ENV",
    "PROJ_LIB",
    "PROJ_DATA",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "QT_PLUGIN_PATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "DYLD_LIBRARY_PATH",
)
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def engine_environment(python: str) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in QGIS_ONLY}
    qgis = Path(os.environ.get("OSGEO4W_ROOT") or QgsApplication.prefixPath())

    def belongs_to_qgis(path: str) -> bool:
        # Under /usr, or in an environment shared with the engine, QGIS owns nothing alone.
        shared = qgis == Path("/usr") or Path(python).is_relative_to(qgis)
        return not shared and Path(path).is_relative_to(qgis)

    for name in CERTIFICATES:  # a stale one would hide the system's roots
        path = environment.get(name)
        if path and (belongs_to_qgis(path) or not Path(path).exists()):
            del environment[name]
    search_path = [entry for entry in os.get_exec_path() if not belongs_to_qgis(entry)]
    return {
        **environment,
        **proxy_variables(),
        "PATH": os.pathsep.join(search_path),
        "PYTHONPATH": str(BUNDLED),  # so that the engine is always the plugin's own version
        "PYTHONSAFEPATH": "1",
        "PYTHONUTF8": "1",
        "PYTHONIOENCODING": "utf-8",
    }
