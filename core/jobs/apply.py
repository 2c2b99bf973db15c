"""What mapping and evaluating share: a domain, imagery that fits it, and its mapper."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..data.bands import align, check_units, warn_of_resampling
from ..data.imagery import Image
from ..errors import InputError
from ..manifest import Domain, Manifest
from ..networks.weights import obtain_weights
from ..progress import Reporter
from ..requests import EvaluateRequest, PredictRequest
from ..store import Store

if TYPE_CHECKING:
    from ..mapping.mapper import Mapper


def choose_domain(manifest: Manifest, name: str | None, image: Image) -> Domain:
    if name is not None:
        return manifest.domain(name)
    fitting = [d for d in manifest.domains if len(d.bands.names) == len(image.order)]
    choices = fitting or manifest.domains
    if len(choices) == 1:
        return choices[0]
    listed = ", ".join(f"'{d.name}' ({len(d.bands.names)})" for d in choices)
    if fitting:
        raise InputError(
            f"Several domains have as many bands as '{image.name}': {listed}. Choose one as the "
            "domain (--domain)."
        )
    raise InputError(
        f"'{image.name}' has {len(image.order)} band(s), and no domain has as many: {listed}. Give "
        "imagery with a domain's bands (stacked, if each is a file), or add it as a new domain."
    )


def fit_images(images: Sequence[Image], domain: Domain, reporter: Reporter) -> list[Image]:
    owner = f"the domain '{domain.name}'"
    fitted = [align(image, domain.bands.names, domain.resolution, owner) for image in images]
    check_units(fitted, domain.bands, owner)
    warn_of_resampling(fitted, domain.resolution, reporter)
    return fitted


def load_mapper(
    store: Store,
    manifest: Manifest,
    domain: Domain,
    request: PredictRequest | EvaluateRequest,
    reporter: Reporter,
) -> "Mapper":
    weights = obtain_weights(request.backbone, manifest.backbone, reporter)
    reporter.stage("Loading the backbone")
    from .runtime import Runtime

    return Runtime(store, manifest, weights, request.device, reporter).mapper(domain)
