"""Where the engine's private environment lies, and whether it suits this version of the plugin."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsApplication

RECIPE = Path(__file__).resolve().parent / "install"
REQUIREMENTS, PINS = "requirements.txt", "pins.txt"  # `scripts/package.py` writes the first
HOME_VARIABLE = "LANDLORE_ENGINE_HOME"
WINDOWS = os.name == "nt"


def fingerprint() -> str:
    recipe = b"".join((RECIPE / name).read_bytes() for name in (REQUIREMENTS, PINS))
    return hashlib.sha256(recipe).hexdigest()


@dataclass(frozen=True)
class Installation:
    root: Path

    @classmethod
    def locate(cls) -> Installation:
        profile = Path(QgsApplication.qgisSettingsDirPath())
        if home := os.environ.get(HOME_VARIABLE):
            return cls(Path(home).absolute() / "landlore-engine")
        if WINDOWS:  # a profile roams, and from there torch's paths would pass 260 characters
            local = Path(os.environ.get("LOCALAPPDATA") or Path.home())
            return cls(local / "Landlore" / hashlib.sha256(os.fsencode(profile)).hexdigest()[:6])
        return cls(profile / "landlore" / "engine")

    @property
    def environment(self) -> Path:
        return self.root / "env"

    @property
    def python(self) -> Path:
        return self.environment / ("Scripts/python.exe" if WINDOWS else "bin/python")

    @property
    def cache(self) -> Path:
        return self.root / "cache"  # on the environment's disk, so that files are linked from it

    @property
    def log(self) -> Path:
        return self.root / "install.log"

    @property
    def _stamp(self) -> Path:
        return self.root / "installed.json"

    def record(self) -> dict[str, str]:
        """What the last install found; nothing if it did not finish, or its Python has gone."""
        try:
            return json.loads(self._stamp.read_bytes()) if self.python.is_file() else {}
        except (OSError, ValueError):
            return {}

    def ready_python(self) -> str:
        return str(self.python) if self.record().get("fingerprint") == fingerprint() else ""

    def mark_unfinished(self) -> None:
        self._stamp.unlink(missing_ok=True)

    def mark_finished(self, record: dict[str, str]) -> None:
        self._stamp.write_text(json.dumps({**record, "fingerprint": fingerprint()}))

    def free_bytes(self) -> int:
        nearest = next((p for p in (self.root, *self.root.parents) if p.exists()), None)
        return shutil.disk_usage(nearest).free if nearest else 0
