"""What the verbs that apply a model share: the domains that fit, and legends."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..data.habits import fitted
from ..data.imagery import Image
from ..data.units import check_units
from ..errors import InputError
from ..manifest import Domain, Manifest
from ..results import LegendEntry, MappedFile, PredictResult

FAR_RESOLUTION = 4  # a domain this many times finer or coarser is chosen only for want of others

Readings = dict[str, Image]  # an image as each domain that fits it would read it, by its id


class Choice(NamedTuple):
    domain: str  # its id
    close_call: str | None
    unfamiliar: bool


def readings_of(manifest: Manifest, name: str | None, images: Sequence[Image]) -> list[Readings]:
    """Raises if an image fits neither the named domain nor, without a name, any."""
    domains = manifest.domains if name is None else [manifest.domain(name)]
    found: list[Readings] = [{} for _ in images]
    refusals: list[list[str]] = [[] for _ in images]
    for domain in domains:
        owner = f"the domain '{domain.name}'"
        metres = domain.resolution if manifest.task == "segment" else None
        own = {}
        for index, image in enumerate(images):
            try:
                own[index] = fitted(image, domain, metres)
            except InputError as error:
                alike = len(image.order) == len(domain.bands.names)
                refusals[index].insert(0 if alike else len(refusals[index]), str(error))
        try:
            check_units(list(own.values()), domain.bands, owner)
        except InputError as error:
            for index in own:
                refusals[index].insert(0, str(error))
        else:
            for index, image in own.items():
                found[index][domain.id] = image
    for readings, reasons in zip(found, refusals, strict=True):
        if not readings:
            raise InputError(reasons[0] if len(domains) == 1 else f"No domain fits. {reasons[0]}")
    return [_near_resolution(readings, manifest) for readings in found]


def _near_resolution(readings: Readings, manifest: Manifest) -> Readings:
    def is_near(domain: Domain, image: Image) -> bool:
        zoom = image.grid.at_resolution(domain.native).width / image.grid.width
        return manifest.task == "scene" or abs(math.log(zoom, FAR_RESOLUTION)) <= 1

    fitting = (domain for domain in manifest.domains if domain.id in readings)
    return {d.id: readings[d.id] for d in fitting if is_near(d, readings[d.id])} or readings


def legend_of(manifest: Manifest, domain: Domain) -> list[LegendEntry]:
    classes = [domain.classes[index] for index in domain.live_classes()]
    return [LegendEntry(code=c.code, name=c.name, colour=manifest.colour(c)) for c in classes]


def predict_result(
    manifest: Manifest, files: list[MappedFile], names: Collection[str | None], device: str
) -> PredictResult:
    served = [d for d in manifest.domains if d.name in names]
    legends = {domain.name: legend_of(manifest, domain) for domain in served}
    result = PredictResult(files=files, legends=legends, device=device)
    if len(served) == 1:
        result["classes"] = {str(entry["code"]): entry["name"] for entry in legends[served[0].name]}
    return result
