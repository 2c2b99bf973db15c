"""Learning labels roughly and at once, in memory: what previews and suggestions rest on."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from ..checkpoint import Checkpoint
from ..data.bands import measure_bands
from ..data.contribution import prepare
from ..data.glance import sampled_pixels
from ..data.imagery import Image
from ..data.past import NothingNew, Past
from ..errors import InputError
from ..manifest import Manifest
from ..progress import Reporter
from ..requests import AddRequest, Computing, Labelling, Reading, Sketch, options_of
from ..store import Store
from .loading import load_segmenter

if TYPE_CHECKING:
    from ..mapping.mapper import Mapper
    from ..strategies.base import Previews

MAX_TILES = 150  # their features stay in the cache beside those of a view
NEW_DOMAIN = "preview"


def sketch(
    store: Store, request: Sketch, first: Image, reporter: Reporter
) -> tuple[Manifest, "Mapper"]:
    """The manifest as it would be, and a mapper for the labels' domain. `first` is an image."""
    from ..mapping.mapper import Mapper
    from .choosing import new_manifest

    options = options_of(request, Reading, Labelling, Computing)
    options |= {"rgb": request.rgb, "holdout": 0, "max_tiles": MAX_TILES, "backbone_size": "small"}
    adding = AddRequest(NEW_DOMAIN, request.image, request.labels, request.classes, **options)
    manifest = store.read() if store.exists() else None
    if manifest is None or not manifest.domains:
        manifest = new_manifest(adding, "segment", reporter)
    if not manifest.previews:
        raise InputError(
            f"This '{manifest.strategy}' model cannot preview labels. Train it instead."
        )
    old = manifest.domain(request.domain) if request.domain else None
    redone = old.contribution(request.contribution) if old and request.contribution else None
    runtime = load_segmenter(store, manifest, request, reporter)
    # Nothing is scored or kept, so held-out ground may teach too.
    past = replace(Past.of(store, manifest, old, redone), held=(), trained={}) if old else Past()
    try:
        prepared = prepare(adding, "segment", [], old, past, reporter.part(0, 0.1, warns=False))
    except NothingNew:
        return manifest, runtime.mapper(manifest.domain(request.domain or ""))

    domain, part = prepared.domain, prepared.contribution
    if old is None and (pixels := sampled_pixels(first)).size:
        # Not from the labelled tiles, or each new label would outdate the cached features.
        domain.bands = measure_bands(first, pixels, request.rgb)
    domain.contributions = [*(c for c in domain.contributions if c != redone), part]
    if len(domain.live_classes()) < 2:
        raise InputError(f"'{domain.name}' would have only one class. Label at least one more.")
    manifest.domains = [*(known for known in manifest.domains if known is not old), domain]
    manifest.colour_classes()
    lesson = prepared.lesson(manifest, Checkpoint(store.folder, NEW_DOMAIN))
    predictor = cast("Previews", runtime.strategy).preview(runtime.state, lesson, reporter)
    return manifest, Mapper(domain, predictor, runtime.features)
