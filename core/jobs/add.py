"""Learning a domain: one step of a model."""

from datetime import UTC, datetime

from ..data.chips import pack
from ..data.colours import assign_colours
from ..data.contribution import prepare
from ..data.ground import Ground
from ..errors import InputError
from ..evaluation.report import report_of
from ..manifest import Contribution, Manifest, Step
from ..networks.weights import obtain_weights
from ..progress import Reporter
from ..requests import AddRequest
from ..results import AddResult
from ..store import Store


def add(store: Store, request: AddRequest, reporter: Reporter) -> AddResult:
    with store.writing():
        manifest = store.read() if store.exists() else None
        if manifest:
            _check_fits(manifest, request)
        prepared = prepare(request, _held_ground(store, manifest), reporter)
        known = manifest.backbone if manifest else None
        weights = obtain_weights(request.backbone, known, reporter)

        reporter.stage("Loading the backbone")
        from ..strategies import DEFAULT_STRATEGY, strategy_named
        from .runtime import Runtime

        if manifest is None:
            name = request.strategy or DEFAULT_STRATEGY
            remark = strategy_named(name).remark
            manifest = Manifest(
                task=request.task, strategy=name, remark=remark, backbone=weights.record
            )
        manifest.backbone = weights.record
        runtime = Runtime(store, manifest, weights, request.device, reporter)
        lesson, holdout = prepared.lesson, prepared.holdout
        learnt = runtime.strategy.learn(runtime.state, lesson, reporter)
        manifest.state.update({name: store.put(part) for name, part in learnt.parts.items()})

        chips, ground, domain = holdout.chips(), prepared.held_ground, lesson.domain
        domain.contributions.append(
            Contribution(
                id=lesson.contribution,
                images=prepared.images,
                seed=request.seed,
                settings=learnt.settings,
                trained_pixels=lesson.class_pixels,
                areas=prepared.training.areas,
                held_areas=holdout.held_areas,
                own_test_labels=bool(request.test_labels),
                chips=store.put(pack(chips)) if chips else None,
                held_ground=store.put(ground.to_tensors()) if ground.nodes.size else None,
                out_of_fold=learnt.out_of_fold,
            )
        )
        manifest.domains.append(domain)
        manifest.colours = assign_colours(manifest.colours, [c.name for c in domain.classes])
        now = datetime.now(UTC).isoformat(timespec="seconds")
        scores = runtime.score_domains()
        manifest.steps.append(
            Step(domain=domain.id, time=now, device=runtime.device, scores=scores)
        )

        reporter.stage("Saving")  # the last moment at which the step can be cancelled
        store.commit(manifest)
    return AddResult(domain=domain.name, device=runtime.device, **report_of(manifest))


def _check_fits(manifest: Manifest, request: AddRequest) -> None:
    if taken := manifest.find(request.domain):
        raise InputError(f"The model already has a domain '{taken.name}'. Choose another name.")
    if request.strategy not in (None, manifest.strategy):
        raise InputError(
            f"The model learns with the strategy '{manifest.strategy}', not '{request.strategy}'. "
            "Leave the strategy out, or create a new model."
        )


def _held_ground(store: Store, manifest: Manifest | None) -> list[Ground]:
    return [
        Ground.from_tensors(store.get(contribution.held_ground))
        for domain in (manifest.domains if manifest else [])
        for contribution in domain.contributions
        if contribution.held_ground
    ]
