"""The model folder: a manifest, and tensor files that never change once written.

An export is the same files in one zip, and can be read in place.
"""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import safetensors.numpy
from numpy.typing import NDArray

from .errors import InputError
from .files import LOCK, PARTIAL_SUFFIX, locked, replacing, write_bytes
from .manifest import FORMAT_VERSION, Manifest
from .parallel import ordered_map

Tensors = dict[str, NDArray[Any]]

MANIFEST = "manifest.json"
TENSORS = "tensors"
MAX_FILE_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 128 * 2**20


def contiguous(tensors: Tensors) -> Tensors:
    """safetensors would write a view's memory as it lies."""
    return {name: np.asarray(values, order="C") for name, values in tensors.items()}


def _tensor_file(digest: str) -> str:
    return f"{TENSORS}/{digest}.safetensors"


@dataclass(frozen=True)
class Store:
    folder: Path
    _pending: dict[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    def exists(self) -> bool:
        return (self.folder / MANIFEST).is_file() or zipfile.is_zipfile(self.folder)

    def read(self) -> Manifest:
        if not self.exists():
            raise InputError(
                f"There is no model in '{self.folder}'. Check the path, or add a domain to "
                "create one."
            )
        text = self._read(MANIFEST, MAX_MANIFEST_BYTES)
        try:
            content = json.loads(text)
            newer = content["format_version"] > FORMAT_VERSION
            if not newer:
                return Manifest.model_validate(content)
        except pydantic.ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            cause = f"is wrong at '{where}'" if where else "lacks a part"
            raise self._damaged(f"{MANIFEST} {cause}") from error
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise self._damaged(f"{MANIFEST} cannot be read") from error
        raise InputError(
            f"The model '{self.folder}' was saved by a newer Landlore. Update Landlore to open it."
        )

    def get(self, digest: str) -> Tensors:
        try:
            return safetensors.numpy.load(self._checked(digest))
        except safetensors.SafetensorError as error:
            raise self._damaged(f"{_tensor_file(digest)} holds no tensors") from error

    def put(self, tensors: Tensors) -> str:
        """Keep tensors under their digest. They reach the disk if a commit refers to them."""
        content = safetensors.numpy.save(contiguous(tensors))
        digest = hashlib.sha256(content).hexdigest()
        self._pending[digest] = content
        return digest

    def verify(self, manifest: Manifest) -> None:
        """Tell of a damaged file before a step's work, and not at its end."""
        parts = (part for domain in manifest.domains for part in domain.contributions)
        digests = set(manifest.state.values()).union(*(part.files() for part in parts))
        for _ in ordered_map(lambda digest: len(self._checked(digest)), digests):
            pass

    def holding(self, digests: Iterable[str]) -> "Store":
        """One that has these files in memory, and so serves on another machine."""
        return Store(self.folder, {digest: self._checked(digest) for digest in digests})

    def copy_files(self, source: "Store", manifest: Manifest) -> None:
        """Only digests name the copies, so an archive has no say in where they go."""
        for digest in manifest.files():
            write_bytes(self.folder / _tensor_file(digest), source._checked(digest))

    def export(self, manifest: Manifest, path: Path) -> None:
        with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json(), zipfile.ZIP_DEFLATED)
            for digest in sorted(manifest.files()):
                archive.writestr(_tensor_file(digest), self._checked(digest))

    def commit(self, manifest: Manifest) -> None:
        manifest.drop_unused_scores()
        if len(text := manifest.model_dump_json().encode()) > MAX_MANIFEST_BYTES:
            raise InputError(
                f"The record of '{self.folder}' would pass its limit of "
                f"{MAX_MANIFEST_BYTES // 2**20} MB. Remove a domain, or start a new model."
            )
        for digest in manifest.files() & self._pending.keys():
            write_bytes(self.folder / _tensor_file(digest), self._pending[digest])
        write_bytes(self.folder / MANIFEST, text)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the writer's lock, and leave nothing behind that was not committed."""
        self._refuse_foreign_folder()
        created = not self.folder.exists()
        try:
            with locked(self.folder, f"Another job is changing the model '{self.folder}'."):
                try:
                    yield
                finally:
                    self._pending.clear()
                    self._clear_leftovers()
        finally:
            if created and not self.exists():
                with suppress(OSError):
                    (self.folder / LOCK).unlink(missing_ok=True)
                    self.folder.rmdir()

    def _refuse_foreign_folder(self) -> None:
        if zipfile.is_zipfile(self.folder):
            raise InputError(
                f"'{self.folder}' is an exported model, which cannot change. Open it into a "
                "folder first."
            )
        if self.exists() or not self.folder.exists():
            return
        if self.folder.is_file() or any(
            entry.name != TENSORS and not entry.name.startswith(".")
            for entry in self.folder.iterdir()
        ):
            raise InputError(
                f"'{self.folder}' exists and is not a Landlore model. Choose a new or empty folder."
            )

    def _clear_leftovers(self) -> None:
        kept = self.read().files() if self.exists() else set()
        tensors = self.folder / TENSORS
        unused = [p for p in tensors.glob("[0-9a-f]" * 64 + ".safetensors") if p.stem not in kept]
        partial = [p for f in (self.folder, tensors) for p in f.glob(f".*{PARTIAL_SUFFIX}")]
        with suppress(OSError):
            for path in unused + partial:
                path.unlink()
            tensors.rmdir()

    def _checked(self, digest: str) -> bytes:
        content = self._pending.get(digest) or self._read(_tensor_file(digest))
        if hashlib.sha256(content).hexdigest() != digest:
            raise self._damaged(f"{_tensor_file(digest)} has changed since it was saved")
        return content

    def _read(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        too_large = self._damaged(f"{name} is larger than the limit of {limit // 2**20} MB")
        try:
            if self.folder.is_dir():
                if name == MANIFEST and (self.folder / name).stat().st_size > limit:
                    raise too_large
                return (self.folder / name).read_bytes()
            with zipfile.ZipFile(self.folder) as archive:
                if archive.getinfo(name).file_size > limit:
                    raise too_large
                return archive.read(name)
        except (OSError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise self._damaged(f"{name} cannot be read") from error

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"The model '{self.folder}' is damaged: {cause}. Restore it from a copy.")


class StoredState(Mapping[str, Tensors]):
    """A strategy's state, read from the model as it is asked for."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store = store
        self._digests = manifest.state

    def __getitem__(self, name: str) -> Tensors:
        return self._store.get(self._digests[name])

    def __contains__(self, name: object) -> bool:
        return name in self._digests

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)
