"""Starting the QGIS desktop with a profile of its own, and a driver that clicks through a job."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from package import PLUGIN, stage

MAX_SECONDS = 1800


def run_in_qgis(folder: Path, driver: Path, plan: Mapping[str, object]) -> int:
    """The driver gets `plan`; see driving.py. With a "zip" in it, the driver installs that."""
    profile = folder / "qgis" / "profiles" / "default"
    (profile / "QGIS").mkdir(parents=True)
    enabled = ""
    if "zip" not in plan:
        stage(profile / "python" / "plugins")
        python = Path(sys.executable).as_posix()
        enabled = f"[PythonPlugins]\n{PLUGIN}=true\n[landlore]\npython={python}\n"
    (profile / "QGIS" / "QGIS3.ini").write_text(
        enabled + "[app]\nfontPointSize=9\nprojections\\promptWhenMultipleTransformsExist=false\n"
        "[fonts]\ndownloadMissingFonts=false\n"
        "[core]\nNewsFeed\\httpsfeedqgisorg\\disabled=true\n"
        "[plugins]\nautomatically-check-for-updates=false\n"
    )
    variables = {
        **os.environ,
        "LANDLORE_PLAN": json.dumps({**plan, "folder": folder}, default=os.fspath),
        "PROJ_NETWORK": "OFF",
    }
    search_path = [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    if not has_display():
        variables |= {"QT_QPA_PLATFORM": "offscreen", "DISPLAY": ""}  # QGIS wants DISPLAY set
    command = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", str(folder / "qgis")]
    with (folder / "qgis.log").open("w") as log:
        limit = None if plan.get("stay") else MAX_SECONDS
        done = subprocess.run(
            [*command, "--code", driver], env=variables, stderr=log, timeout=limit
        )
    return done.returncode


def has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    return sys.platform != "linux" or bool(
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )
