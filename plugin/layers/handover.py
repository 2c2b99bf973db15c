"""The files that stand for QGIS's layers during one job."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Export(NamedTuple):
    layer_name: str
    pixels: int
    size: int  # in bytes, before compression
    metres: float


@dataclass
class Handover:
    folder: Path  # removed when the job ends
    cancelled: Callable[[], bool]
    tell: Callable[[str, float], None] = lambda _stage, _fraction: None
    dry: bool = False  # exports are only measured, and hold no pixels
    exports: list[Export] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # layer names, by path

    def new_file(self, file_name: str, layer_name: str) -> str:
        path = self.folder / str(len(self.names)) / file_name
        path.parent.mkdir()
        return self.existing_file(str(path), layer_name)

    def existing_file(self, path: str, layer_name: str) -> str:
        self.names[path] = layer_name
        return path
