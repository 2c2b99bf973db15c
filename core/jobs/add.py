"""The steps that learn: adding a domain, extending one, and retraining a contribution."""

import os
from dataclasses import replace
from pathlib import Path

from ..data.chips import pack, unpack
from ..data.classes import read_class_names
from ..data.colours import colour_classes
from ..data.contribution import Prepared, prepare
from ..data.lesson import Lesson
from ..data.past import NothingNew, Past, correct_chips
from ..data.sources import as_paths
from ..errors import InputError
from ..evaluation.report import report_of
from ..manifest import Contribution, Domain, Manifest, Sources, Undo
from ..progress import Reporter
from ..requests import AddRequest, PathLike, RetrainRequest
from ..results import AddResult
from ..store import Store
from .edits import check_removable, declare_same
from .loading import load_runtime, new_manifest


def add(store: Store, request: AddRequest, reporter: Reporter) -> AddResult:
    with store.writing():
        manifest = store.read() if store.exists() else None
        if manifest and not manifest.domains:  # an emptied model starts afresh
            request, manifest = replace(request, task=request.task or manifest.task), None
        return _learn(store, manifest, request, _extended(manifest, request), None, reporter)


def retrain(store: Store, request: RetrainRequest, reporter: Reporter) -> AddResult:
    with store.writing():
        manifest = store.read()
        check_removable(manifest)
        domain = manifest.domain(request.domain)
        redone = domain.contribution(request.contribution)
        options = redone.sources.model_dump() if redone.sources else {}
        if request.image is not None:
            options |= {"image": request.image, "stack": request.stack}
        if request.labels is not None:
            options |= {"labels": request.labels, "layer": None}
        given = {"field": request.field, "layer": request.layer, "classes": request.classes}
        options |= {name: value for name, value in given.items() if value is not None}
        if "image" not in options:
            raise InputError(
                f"An export does not say which files '{domain.name}' was learnt from. Give the "
                "imagery and labels."
            )
        options |= {"device": request.device, "backbone": request.backbone, "seed": redone.seed}
        again = AddRequest(domain.name, **options)
        return _learn(store, manifest, again, domain, redone, reporter)


def _extended(manifest: Manifest | None, request: AddRequest) -> Domain | None:
    if manifest is None:
        if request.extend:
            raise InputError(f"There is no domain '{request.domain}' to extend. Add it first.")
        return None
    for what, own, wanted in (
        ("task", manifest.task, request.task),
        ("strategy", manifest.strategy, request.strategy),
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


def _learn(
    store: Store,
    manifest: Manifest | None,
    request: AddRequest,
    old: Domain | None,
    redone: Contribution | None,
    reporter: Reporter,
) -> AddResult:
    task = manifest.task if manifest else request.task or "segment"
    if task == "segment" and request.test_image and not request.test_labels:
        raise InputError("The test imagery has no labels. Give them as well (--test-labels).")
    past = Past.of(store, manifest, old, redone)
    try:
        prepared = prepare(request, task, manifest.domains if manifest else [], old, past, reporter)
    except NothingNew:
        reporter.warn(f"Nothing was added: '{request.domain}' has these labels on this imagery.")
        manifest = store.read()
        name = manifest.domain(request.domain).name
        return AddResult(domain=name, device=None, **report_of(manifest))
    manifest = manifest or new_manifest(request, task, reporter)
    domain, contribution = prepared.domain, prepared.contribution
    state, synonyms = dict(manifest.state), dict(manifest.synonyms)
    declare_same(manifest, request.same)
    runtime = load_runtime(store, manifest, request, reporter)

    chips = prepared.holdout.chips()
    before = runtime.take_in(domain, contribution, chips) if chips else None
    contribution.chips = store.put(pack(chips)) if chips else None
    del chips
    contribution.sources = _sources(request)
    _join(store, prepared, redone)
    manifest.domains = [domain if known is old else known for known in manifest.domains]
    if old is None:
        manifest.domains.append(domain)
    if len(prepared.training):
        runtime.learn(
            Lesson(
                manifest, domain, contribution, len(prepared.training), prepared.training.example
            )
        )
    colour_classes(manifest)

    replaced = {
        n: state.get(n) for n in state | manifest.state if state.get(n) != manifest.state.get(n)
    }
    runtime.record_step(
        domain,
        action="retrain" if redone else "extend" if old else "add",
        before=None if redone else runtime.keep(before),
        undo=Undo(state=replaced, domain=old, synonyms=synonyms),
    )
    reporter.stage("Saving")  # the last moment at which the step can be cancelled
    store.commit(manifest)
    return AddResult(domain=domain.name, device=runtime.device, **report_of(manifest))


def _join(store: Store, prepared: Prepared, redone: Contribution | None) -> None:
    """Put the contribution in its domain, and let it correct the earlier hold-outs."""
    domain, contribution = prepared.domain, prepared.contribution
    taught, corrected = prepared.training.taught(), False
    for earlier in domain.contributions:
        if earlier.chips and earlier != redone:
            chips = unpack(store.get(earlier.chips))
            if correct_chips(chips, taught):
                earlier.chips, corrected = store.put(pack(chips)), True
    if not len(prepared.training):
        if redone or not corrected:
            raise InputError(
                "All the new labels lie on ground that is held out for scoring, which is never "
                "trained on. Add labels elsewhere."
            )
        return
    contribution.taught = store.put(taught)
    contribution.held_ground = list(redone.held_ground) if redone else []
    if prepared.held_ground.nodes.size:
        digest = store.put(prepared.held_ground.to_tensors())
        contribution.held_ground = list(dict.fromkeys([*contribution.held_ground, digest]))
    if redone:
        domain.contributions[domain.contributions.index(redone)] = contribution
    else:
        domain.contributions.append(contribution)
    if len(domain.live_classes()) < 2:
        raise InputError(f"'{domain.name}' would have only one class. Label at least one more.")


def _sources(request: AddRequest) -> Sources:
    def absolute(path: PathLike) -> str:
        return str(Path(path).resolve()) if Path(path).exists() else os.fspath(path)

    classes = request.classes
    return Sources(
        image=[absolute(path) for path in as_paths(request.image)],
        labels=absolute(request.labels) if request.labels else None,
        field=request.field,
        layer=request.layer,
        classes=absolute(classes)
        if isinstance(classes, str | os.PathLike)
        else read_class_names(classes),
        stack=request.stack,
        holdout=request.holdout,
        test_image=[absolute(p) for p in as_paths(request.test_image)]
        if request.test_image
        else None,
        test_labels=absolute(request.test_labels) if request.test_labels else None,
    )
