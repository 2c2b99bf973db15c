"""The model folder: a manifest, and tensor files that never change once written."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pydantic
import safetensors.numpy
from numpy.typing import NDArray

from .errors import InputError
from .files import PARTIAL_SUFFIX, unwritable, write_bytes
from .manifest import FORMAT_VERSION, Manifest

Tensors = dict[str, NDArray[Any]]

MANIFEST = "manifest.json"
TENSORS = "tensors"
LOCK = ".lock"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def exists(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    def read(self) -> Manifest:
        if not self.exists():
            raise InputError(
                f"There is no model in '{self.folder}'. Check the path, or add a domain to "
                "create one."
            )
        try:
            content = json.loads((self.folder / MANIFEST).read_bytes())
            newer = content["format_version"] > FORMAT_VERSION
            if not newer:
                return Manifest.model_validate(content)
        except pydantic.ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise self._damaged(f"{MANIFEST} is wrong at '{where}'") from error
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged(f"{MANIFEST} cannot be read") from error
        raise InputError(
            f"The model '{self.folder}' was saved by a newer Landlore. Update Landlore to open it."
        )

    def get(self, digest: str) -> Tensors:
        path = self._tensor_path(digest)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise self._damaged(f"{TENSORS}/{path.name} cannot be read") from error
        if hashlib.sha256(content).hexdigest() != digest:
            raise self._damaged(f"{TENSORS}/{path.name} has changed since it was saved")
        return safetensors.numpy.load(content)

    def put(self, tensors: Tensors) -> str:
        """Save tensors under their digest. They last only if a commit refers to them."""
        content = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in tensors.items()})
        digest = hashlib.sha256(content).hexdigest()
        write_bytes(self._tensor_path(digest), content)
        return digest

    def commit(self, manifest: Manifest) -> None:
        write_bytes(self.folder / MANIFEST, manifest.model_dump_json().encode())

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the writer's lock, and leave nothing behind that was not committed."""
        self._refuse_foreign_folder()
        created = not self.folder.exists()
        lock = filelock.FileLock(self.folder / LOCK, blocking=False)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout as error:
            raise InputError(
                f"Another job is changing the model '{self.folder}'. Try again when it has ended."
            ) from error
        except OSError as error:
            raise unwritable(self.folder, error) from error
        try:
            yield
        finally:
            try:
                self._clear_leftovers()
            finally:
                lock.release()
            if created and not self.exists():
                with suppress(OSError):
                    (self.folder / LOCK).unlink(missing_ok=True)
                    self.folder.rmdir()

    def _refuse_foreign_folder(self) -> None:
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
        kept = set()
        if self.exists():
            manifest = self.read()
            parts = [part for domain in manifest.domains for part in domain.contributions]
            kept = {*manifest.state.values(), *(d for p in parts for d in (p.chips, p.held_ground))}
        tensors = self.folder / TENSORS
        unused = [p for p in tensors.glob("[0-9a-f]" * 64 + ".safetensors") if p.stem not in kept]
        partial = [p for f in (self.folder, tensors) for p in f.glob(f".*{PARTIAL_SUFFIX}")]
        with suppress(OSError):
            for path in unused + partial:
                path.unlink()
            tensors.rmdir()

    def _tensor_path(self, digest: str) -> Path:
        return self.folder / TENSORS / f"{digest}.safetensors"

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"The model '{self.folder}' is damaged: {cause}. Restore it from a copy.")


class StoredState(Mapping[str, Tensors]):
    """A strategy's state, read from the model as it is asked for."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store = store
        self._digests = manifest.state

    def __getitem__(self, name: str) -> Tensors:
        return self._store.get(self._digests[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)
