"""Finding, fetching and checking pretrained weights."""

import hashlib
import io
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import huggingface_hub
import tqdm

from ..errors import Cancelled, InputError
from ..manifest import Backbone
from ..progress import Reporter
from ..requests import PathLike
from .editions import EDITIONS, FILE, SMALL, Edition, size_of

# The networks that scene strategies start from, with their revisions on the hub.
SCENE_NETWORKS = {
    "resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",  # pragma: allowlist secret
    # pragma: allowlist nextline secret
    "wide_resnet50_2.tv_in1k": "343c5fa59ca8a131e0cdf42144a641b36a0387c2",
}


@dataclass(frozen=True)
class Weights:
    path: Path
    edition: Edition
    record: Backbone


def by_hand(repository: str, file: str) -> str:
    name = "" if file == FILE else f" as {file}"
    return (
        f"save {FILE} from https://huggingface.co/{repository}{name} in a folder and give that as "
        "the backbone folder (--backbone)"
    )


def find_weights(
    folder: PathLike | None, known: Backbone | None, edition: Edition = SMALL
) -> tuple[Path, bool] | None:
    """The backbone's weights on this machine, and whether they lie in a folder of the user's."""
    if folder:
        path = Path(folder).resolve() / edition.file
        if not path.is_file():
            raise InputError(
                f"There is no {edition.file} in '{os.fspath(folder)}'. To fix it, "
                f"{by_hand(edition.repository, edition.file)}."
            )
        return path, True
    if known and known.folder and (path := Path(known.folder) / edition.file).is_file():
        return path, True
    cached = _cached(edition.repository, edition.revision)
    return (cached, False) if cached else None


def obtain_weights(
    folder: PathLike | None, known: Backbone | None, reporter: Reporter, size: str | None = None
) -> Weights:
    """Find or download the backbone that a model was made with, or one of `size` for a new one."""
    edition = EDITIONS[size_of(known) if known else size or "small"]
    repository, otherwise = edition.repository, by_hand(edition.repository, edition.file)
    found = find_weights(folder, known, edition)
    path, own_folder = found or (
        _download(repository, edition.revision, otherwise, reporter),
        False,
    )
    status = path.stat()
    sha256 = _checksum(path, status.st_size, status.st_mtime_ns)
    if known and known.sha256 != sha256:
        raise InputError(
            f"The backbone '{path}' has the wrong checksum: it is not the one that this model was "
            f"made with ({known.name}). Delete it so that it is fetched again, or {otherwise}."
        )
    if not own_folder and sha256 != edition.sha256:
        raise InputError(
            f"The backbone '{path}' has the wrong checksum, so it was damaged on its way. Delete "
            f"it so that it is fetched again, or {otherwise}."
        )
    kept_in = str(path.parent) if own_folder else None
    return Weights(path, edition, Backbone(name=repository, sha256=sha256, folder=kept_in))


def obtain_scene_network(name: str, folder: str | None, reporter: Reporter) -> Path:
    """Only a model's first step needs it; from then on the model holds its own weights."""
    repository, revision, file = f"timm/{name}", SCENE_NETWORKS[name], f"{name}.safetensors"
    if folder and (path := Path(folder) / file).is_file():
        return path
    otherwise = by_hand(repository, file)
    return _cached(repository, revision) or _download(repository, revision, otherwise, reporter)


def _cached(repository: str, revision: str) -> Path | None:
    cached = huggingface_hub.try_to_load_from_cache(repository, FILE, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


@lru_cache
def _checksum(path: Path, _size: int, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(repository: str, revision: str, otherwise: str, reporter: Reporter) -> Path:
    class Bar(tqdm.tqdm):
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            size = f" of {self.total / 1e6:.0f}" if self.total else ""
            reporter.stage(f"Downloading a network, once: {self.n / 1e6:.0f}{size} MB")

    reporter.stage("Downloading a network, once")
    try:
        return Path(
            huggingface_hub.hf_hub_download(repository, FILE, revision=revision, tqdm_class=Bar)
        )
    except Cancelled:
        raise
    except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
        raise InputError(
            f"The network {repository} could not be fetched from huggingface.co "
            f"({type(error).__name__}). Check the connection and proxy, or {otherwise}."
        ) from error
