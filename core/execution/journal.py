"""The finished pieces of a long job, kept beside its output until all of it is written."""

import shutil
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import safetensors.numpy

from ..files import locked, unwritable
from ..keys import key_of
from ..store import Tensors, contiguous

T = TypeVar("T")
Compute = Callable[[Sequence[T]], Generator[Tensors, None, None]]

SUFFIX = ".unfinished"
FILE_SUFFIXES = (".tif", ".tiff", ".csv", ".gpkg")


def packed(tensors: Tensors) -> bytes:
    return zlib.compress(safetensors.numpy.save(contiguous(tensors)), level=1)


def unpacked(content: bytes) -> Tensors:
    return safetensors.numpy.load(zlib.decompress(content))


class Journal:
    """`key` is a hash of all that the job's result rests on. Until `kept`, it writes nothing."""

    def __init__(self, output: Path, key: str) -> None:
        self._output, self._key, self._keeping = output, key[:16], False
        is_folder = output.is_dir() or output.suffix.lower() not in FILE_SUFFIXES
        self._folder = (
            output if is_folder else output.parent
        ) / f".{key_of(output.name)[:12]}{SUFFIX}"

    @contextmanager
    def kept(self) -> Iterator[None]:
        with locked(self._folder, f"Another job is writing '{self._output}'."):
            for other in self._folder.glob("[!.]*"):
                if not other.name.startswith(self._key):
                    other.unlink()
            self._keeping = True
            yield
        shutil.rmtree(self._folder, ignore_errors=True)

    def wrote(self, path: Path) -> bool:
        """Whether the file is just as an earlier run of this job left it."""
        return path.is_file() and self._path(_stamp(path)).exists()

    def note_written(self, path: Path) -> None:
        self._save(_stamp(path), {})

    def run(
        self, name: object, items: Sequence[T], compute: Compute[T]
    ) -> Generator[Tensors, None, None]:
        """A result for each item; only those that the journal lacks are computed."""
        known = [self._load((name, index)) is not None for index in range(len(items))]
        pending = [item for item, done in zip(items, known, strict=True) if not done]
        with closing(compute(pending)) as computed:
            for index, done in enumerate(known):
                result = self._load((name, index)) if done else None
                if result is None:
                    self._save((name, index), result := next(computed))
                yield result

    def _path(self, name: object) -> Path:
        return self._folder / f"{self._key} {key_of(name)[:16]}"

    def _load(self, name: object) -> Tensors | None:
        try:
            return unpacked(self._path(name).read_bytes()) if self._keeping else None
        except (OSError, zlib.error):  # not there yet, or cut short
            return None

    def _save(self, name: object, result: Tensors) -> None:
        try:
            if self._keeping:
                self._path(name).write_bytes(packed(result))
        except OSError as error:
            raise unwritable(self._output, error) from error


def _stamp(path: Path) -> tuple[object, ...]:
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns
