"""Unfinished training. It lies in the model's folder, apart from all that is committed."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy

from .files import replacing
from .store import Tensors, contiguous

CHECKPOINT_SUFFIX = ".checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    key: str  # a hash of all that the training rests on

    @property
    def _path(self) -> Path:
        return self.folder / f".{self.key}{CHECKPOINT_SUFFIX}"

    def load(self) -> Tensors | None:
        try:
            return safetensors.numpy.load(self._path.read_bytes())
        except (OSError, safetensors.SafetensorError):  # training simply starts afresh
            return None

    def save(self, tensors: Tensors) -> None:
        with replacing(self._path) as partial:
            partial.write_bytes(safetensors.numpy.save(contiguous(tensors)))
        self.clear(spare=self._path)

    def clear(self, spare: Path | None = None) -> None:
        """Those of other, abandoned trainings go too."""
        for path in set(self.folder.glob(f".*{CHECKPOINT_SUFFIX}")) - {spare}:
            path.unlink(missing_ok=True)
