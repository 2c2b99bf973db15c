"""The verbs that learn: adding a domain, extending one, and retraining a contribution."""

from dataclasses import replace

from ..data.past import NothingNew
from ..errors import InputError
from ..evaluation.report import report_of
from ..manifest import Domain, Manifest
from ..networks.editions import size_of
from ..progress import Reporter
from ..requests import AddRequest, Labelling, Reading, RetrainRequest, options_of
from ..results import AddResult, Estimate
from ..store import Store
from ..tables import CANNOT_EXTEND
from .edits import check_removable
from .step import LearningStep


def add(store: Store, request: AddRequest, reporter: Reporter, trial: bool = False) -> AddResult:
    """A `trial` may extend under any strategy: it is there to measure the harm."""
    with store.writing():
        try:
            return _addition(store, request, reporter, trial).learn()
        except NothingNew:
            return _unchanged(store, request, reporter)


def estimate(store: Store, request: AddRequest, reporter: Reporter) -> Estimate:
    with store.writing():
        try:
            return _addition(store, request, reporter).estimate()
        except NothingNew:
            return Estimate(seconds=None, preset=None, device=None)


def retrain(store: Store, request: RetrainRequest, reporter: Reporter) -> AddResult:
    with store.writing():
        manifest = store.read()
        check_removable(manifest)
        domain = manifest.domain(request.domain)
        redone = domain.contribution(request.contribution)
        options = redone.sources.model_dump() if redone.sources else {}
        if request.image is not None:
            options |= {"image": request.image, **options_of(request, Reading)}
        if request.labels is not None:
            options |= {"labels": request.labels, "layer": None}
        given = {**options_of(request, Reading, Labelling), "classes": request.classes}
        options |= {n: value for n, value in given.items() if value is not None and n != "stack"}
        options |= {name: None for name, value in given.items() if value == ""}  # it has none now
        if "image" not in options:
            raise InputError(
                f"An export does not say which files '{domain.name}' was learnt from. Give the "
                "imagery and labels."
            )
        options |= {"device": request.device, "backbone": request.backbone, "seed": redone.seed}
        again = AddRequest(domain.name, **options)
        try:
            return LearningStep(store, manifest, again, domain, redone, reporter).learn()
        except NothingNew:
            return _unchanged(store, again, reporter)


def _addition(
    store: Store, request: AddRequest, reporter: Reporter, trial: bool = False
) -> LearningStep:
    manifest = store.read() if store.exists() else None
    if manifest and not manifest.domains:  # an emptied model starts afresh
        request, manifest = replace(request, task=request.task or manifest.task), None
    if manifest and request.extend and not (manifest.extendable or trial):
        raise InputError(CANNOT_EXTEND)
    return LearningStep(store, manifest, request, _extended(manifest, request), None, reporter)


def _unchanged(store: Store, request: AddRequest, reporter: Reporter) -> AddResult:
    reporter.warn(f"Nothing was added: '{request.domain}' has these labels on this imagery.")
    manifest = store.read()
    return AddResult(
        domain=manifest.domain(request.domain).name, review=[], device=None, **report_of(manifest)
    )


def _extended(manifest: Manifest | None, request: AddRequest) -> Domain | None:
    if manifest is None:
        if request.extend:
            raise InputError(f"There is no domain '{request.domain}' to extend. Add it first.")
        return None
    for what, own, wanted in (
        ("task", manifest.task, request.task),
        ("strategy", manifest.strategy, request.strategy),
        ("preset", manifest.preset or request.preset, request.preset),
        ("backbone size", size_of(manifest.backbone), request.backbone_size),
    ):
        if wanted not in (None, own):
            raise InputError(
                f"The model's {what} is '{own}', not '{wanted}'. Leave the {what} out, or create "
                "a new model."
            )
    if request.extend:
        return manifest.domain(request.domain)
    if taken := manifest.find(request.domain):
        raise InputError(
            f"The model already has a domain '{taken.name}'. Choose another name, or extend it "
            "(--extend)."
        )
    return None
