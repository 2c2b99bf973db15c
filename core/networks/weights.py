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

ARCHITECTURE = "vit_small_patch14_dinov2.lvd142m"
REPOSITORY = f"timm/{ARCHITECTURE}"
REVISION = "4610ca143709d58a633b6397a74412c2c3842454"  # pragma: allowlist secret
# pragma: allowlist nextline secret
SHA256 = "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"
FILE = "model.safetensors"
BY_HAND = (
    f"put {FILE} from https://huggingface.co/{REPOSITORY} in a folder and give that as the "
    "backbone folder (--backbone)"
)
# The networks that scene strategies start from, with their revisions on the hub.
SCENE_NETWORKS = {
    "resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",  # pragma: allowlist secret
    # pragma: allowlist nextline secret
    "wide_resnet50_2.tv_in1k": "343c5fa59ca8a131e0cdf42144a641b36a0387c2",
}


@dataclass(frozen=True)
class Weights:
    path: Path
    record: Backbone


def find_weights(folder: PathLike | None, known: Backbone | None) -> tuple[Path, bool] | None:
    """The backbone's weights on this machine, and whether they lie in a folder of the user's."""
    if folder:
        path = Path(folder).resolve() / FILE
        if not path.is_file():
            raise InputError(f"There is no {FILE} in '{os.fspath(folder)}'. To fix it, {BY_HAND}.")
        return path, True
    if known and known.folder and (path := Path(known.folder) / FILE).is_file():
        return path, True
    cached = _cached(REPOSITORY, REVISION)
    return (cached, False) if cached else None


def obtain_weights(folder: PathLike | None, known: Backbone | None, reporter: Reporter) -> Weights:
    """Find or download the backbone, and check it against the one that the model was made with."""
    found = find_weights(folder, known)
    path, own_folder = found or (_download(REPOSITORY, REVISION, BY_HAND, reporter), False)
    status = path.stat()
    sha256 = _checksum(path, status.st_size, status.st_mtime_ns)
    if known and known.sha256 != sha256:
        raise InputError(
            f"The backbone '{path}' has the wrong checksum: it is not the one that this model was "
            f"made with ({known.name}). Delete it so that it is fetched again, or {BY_HAND}."
        )
    if not own_folder and sha256 != SHA256:
        raise InputError(
            f"The backbone '{path}' has the wrong checksum, so it was damaged on its way. Delete "
            f"it so that it is fetched again, or {BY_HAND}."
        )
    kept_in = str(path.parent) if own_folder else None
    return Weights(path, Backbone(name=REPOSITORY, sha256=sha256, folder=kept_in))


def obtain_scene_network(name: str, folder: str | None, reporter: Reporter) -> Path:
    """Only a model's first step needs it; from then on the model holds its own weights."""
    repository, revision, file = f"timm/{name}", SCENE_NETWORKS[name], f"{name}.safetensors"
    if folder and (path := Path(folder) / file).is_file():
        return path
    by_hand = (
        f"save {FILE} from https://huggingface.co/{repository} as {file} in the backbone folder "
        "(--backbone)"
    )
    return _cached(repository, revision) or _download(repository, revision, by_hand, reporter)


def _cached(repository: str, revision: str) -> Path | None:
    cached = huggingface_hub.try_to_load_from_cache(repository, FILE, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


@lru_cache
def _checksum(path: Path, _size: int, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(repository: str, revision: str, by_hand: str, reporter: Reporter) -> Path:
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
            f"({type(error).__name__}). Check the connection and proxy, or {by_hand}."
        ) from error
