"""What the plugin remembers: in the user's profile, and in the project."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsProject, QgsSettings

from .engine.installation import Installation

GROUP = "landlore"
MODEL_SUFFIX = ".landlore"
RECENT_MODELS = 8


@dataclass(frozen=True)
class EngineSettings:
    python: str = ""  # to run the engine in: the user's own, or the installed one if it is current
    device: str = "auto"
    backbone: str = ""

    @classmethod
    def load(cls) -> EngineSettings:
        stored = QgsSettings()
        saved = cls(*(stored.value(f"{GROUP}/{f.name}", f.default, type=str) for f in fields(cls)))
        return saved.with_python(saved.own_python)

    @property
    def own_python(self) -> str:
        return "" if Path(self.python) == Installation.locate().python else self.python

    def with_python(self, own: str) -> EngineSettings:
        """Without a Python of the user's `own`, take the installed one."""
        return replace(self, python=own or Installation.locate().ready_python())

    def save(self) -> None:
        for name, value in asdict(replace(self, python=self.own_python)).items():
            QgsSettings().setValue(f"{GROUP}/{name}", value)


def scheduler() -> str:
    return QgsSettings().value(f"{GROUP}/scheduler", "", type=str)


def set_scheduler(address: str) -> None:
    QgsSettings().setValue(f"{GROUP}/scheduler", address)


def recent_models() -> list[Path]:
    paths = map(Path, QgsSettings().value(f"{GROUP}/recent", [], type=list))
    return [path for path in paths if is_model(path)]


def note_recent(model: Path) -> None:
    paths = list(dict.fromkeys([model, *recent_models()]))[:RECENT_MODELS]
    QgsSettings().setValue(f"{GROUP}/recent", [str(path) for path in paths])


def is_model(folder: Path) -> bool:
    return (folder / "manifest.json").is_file()


def project_model() -> Path | None:
    """The project's model: where it lies relative to the project, or else where it was."""
    project = QgsProject.instance()
    absolute = project.readEntry(GROUP, "model")[0]
    if not absolute:
        return None
    beside = Path(project.readPath(project.readEntry(GROUP, "model_relative")[0]))
    return beside if beside.is_absolute() and is_model(beside) else Path(absolute)


def set_project_model(model: Path) -> None:
    project = QgsProject.instance()
    project.writeEntry(GROUP, "model", str(model))
    project.writeEntry(GROUP, "model_relative", project.writePath(model.as_posix()))


def remember_choices(contribution: str, choices: dict[str, Any]) -> None:
    """Keep in the project which layers a contribution was learnt from, for retraining it."""
    QgsProject.instance().writeEntry(GROUP, f"choices_{contribution}", json.dumps(choices))


def recall_choices(contribution: str) -> dict[str, Any] | None:
    return json.loads(QgsProject.instance().readEntry(GROUP, f"choices_{contribution}", "null")[0])


def default_model() -> Path:
    """An unused folder beside the project, or in the profile while the project is unsaved."""
    project = QgsProject.instance()
    home = project.homePath() or Path(QgsApplication.qgisSettingsDirPath()) / GROUP
    return unused_path(Path(home), project.baseName() or "untitled", MODEL_SUFFIX)


def unused_path(folder: Path, stem: str, suffix: str, taken: Collection[object] = ()) -> Path:
    paths = (folder / f"{stem}{f' {n}' if n > 1 else ''}{suffix}" for n in count(1))
    return next(path for path in paths if path not in taken and not path.exists())
