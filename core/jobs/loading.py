"""Loading a model's runtime. This is where a job first imports torch."""

from typing import TYPE_CHECKING, Protocol

from ..errors import InputError
from ..manifest import Manifest
from ..networks.weights import obtain_weights
from ..progress import Reporter
from ..requests import PathLike
from ..store import Store

if TYPE_CHECKING:
    from ..networks.features import Features
    from .labelling import Labeller
    from .runtime import Runtime
    from .segmenting import Segmenter


class Where(Protocol):
    @property
    def device(self) -> str: ...

    @property
    def backbone(self) -> PathLike | None: ...


def read_learnt(store: Store) -> Manifest:
    manifest = store.read()
    if not manifest.domains:
        raise InputError(f"The model '{store.folder}' has no domain. Add one first.")
    return manifest


def load_runtime(store: Store, manifest: Manifest, on: Where, reporter: Reporter) -> "Runtime":
    load = load_labeller if manifest.task == "scene" else load_segmenter
    return load(store, manifest, on, reporter)


def load_segmenter(store: Store, manifest: Manifest, on: Where, reporter: Reporter) -> "Segmenter":
    features = load_features(manifest, on, reporter)
    from .segmenting import Segmenter

    return Segmenter(store, manifest, features, reporter)


def load_labeller(store: Store, manifest: Manifest, on: Where, reporter: Reporter) -> "Labeller":
    features = load_features(manifest, on, reporter)
    from .labelling import Labeller

    return Labeller(store, manifest, features, reporter)


def load_features(manifest: Manifest, on: Where, reporter: Reporter) -> "Features":
    weights = obtain_weights(on.backbone, manifest.backbone, reporter)
    manifest.backbone = weights.record
    reporter.stage("Loading the backbone")
    from ..networks.features import open_features

    features = open_features(weights, on.device, reporter)
    reporter.start_clock()
    return features
