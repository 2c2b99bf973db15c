"""One step that learns a contribution, from its files to the commit."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .. import __version__
from ..checkpoint import Checkpoint
from ..data.chips import pack, unpack
from ..data.classes import read_class_names
from ..data.contribution import Prepared, prepare
from ..data.ground import Ground
from ..data.imagery import Patch
from ..data.lesson import WITH_LABELS, WITHOUT_LABELS, Lesson, OnDemand
from ..data.past import Past, correct_chips
from ..data.scenes import Scene
from ..data.sites import Site, pack_sites, unpack_sites
from ..data.sources import as_paths
from ..errors import InputError
from ..evaluation.report import report_of
from ..keys import key_of
from ..manifest import Contribution, Domain, Manifest, Sources, Undo
from ..progress import Reporter
from ..requests import AddRequest, PathLike, Paths
from ..results import AddResult, Estimate
from ..store import Store
from .edits import declare_same
from .loading import load_runtime


class LearningStep:
    """A contribution, joined to its domain in memory, and the runtime that will learn it."""

    def __init__(
        self,
        store: Store,
        manifest: Manifest | None,
        request: AddRequest,
        old: Domain | None,
        redone: Contribution | None,
        reporter: Reporter,
    ) -> None:
        task = manifest.task if manifest else request.task or "segment"
        for kind, image, labels in (
            ("test", request.test_image, request.test_labels),
            ("validation", request.validation_image, request.validation_labels),
        ):
            if task == "segment" and image and not labels:
                raise InputError(f"The {kind} imagery has no labels. Give them (--{kind}-labels).")
        domains, past = manifest.domains if manifest else [], Past.of(store, manifest, old, redone)
        self._prepared = prepare(request, task, domains, old, past, reporter)
        reporter.stage("Loading the backbone")
        from .choosing import new_manifest, settle  # only now, since it loads torch

        self._store, self._request, self._old, self._redone = store, request, old, redone
        self._manifest = manifest = manifest or new_manifest(request, task, reporter)
        self._before = manifest.model_copy(
            update={"state": dict(manifest.state), "synonyms": dict(manifest.synonyms)}
        )
        self._unlabelled: list[tuple[Scene, Site]] = []
        settle(manifest, request, reporter)
        declare_same(manifest, request.same)
        self._runtime = load_runtime(store, manifest, request, reporter)

    def estimate(self) -> Estimate:
        from ..strategies.base import Trains

        runtime, lesson, seconds = self._runtime, self._lesson(), None
        if lesson.size and isinstance(runtime.strategy, Trains):
            seconds = runtime.strategy.seconds_to_learn(runtime.state, lesson, runtime.reporter)
        return Estimate(seconds=seconds, preset=self._manifest.preset, device=runtime.device)

    def learn(self) -> AddResult:
        manifest, runtime, redone = self._manifest, self._runtime, self._redone
        domain, contribution = self._prepared.domain, self._prepared.contribution
        chips = self._prepared.holdout.chips()
        score_before = runtime.take_in(domain, contribution, chips) if chips else None
        contribution.chips = self._store.put(pack(chips)) if chips else None
        del chips
        if (lesson := self._lesson()).size:
            runtime.learn(lesson)
            if manifest.settings.get("replay"):
                sites = {
                    WITH_LABELS: self._prepared.training.sites(),
                    WITHOUT_LABELS: [site for _, site in self._unlabelled],
                }
                contribution.sites = self._store.put(pack_sites(sites))
        manifest.colour_classes(self._request.colours)

        before, state = self._before, self._before.state
        replaced = {
            n: state.get(n) for n in state | manifest.state if state.get(n) != manifest.state.get(n)
        }
        runtime.record_step(
            domain,
            action="retrain" if redone else "extend" if self._old else "add",
            before=None if redone else runtime.keep(score_before),
            undo=Undo(
                state=replaced, domain=self._old, synonyms=before.synonyms, settings=before.settings
            ),
        )
        runtime.reporter.stage("Saving")  # the last moment at which the step can be cancelled
        self._store.commit(manifest)
        lesson.checkpoint.clear()
        return AddResult(domain=domain.name, device=runtime.device, **report_of(manifest))

    def _lesson(self) -> Lesson:
        """From here on, the manifest lists the domain and the contribution."""
        manifest, prepared, request = self._manifest, self._prepared, self._request
        domain, part, validation = prepared.domain, prepared.contribution, prepared.validation
        part.sources = _sources(request)
        _join(self._store, prepared, self._redone)
        manifest.domains = [domain if known is self._old else known for known in manifest.domains]
        if self._old is None:
            manifest.domains.append(domain)
        # By content, since the same labels come from QGIS in a new file each time.
        key = key_of(
            *(__version__, manifest.strategy, manifest.settings, sorted(manifest.state.items())),
            *(manifest.synonyms, self._old, domain.bands, domain.classes, part.seed, part.taught),
            *(part.trained, part.held_ground, part.sources.unlabelled),
            validation and self._store.put(validation.taught()),
        )
        return Lesson(
            manifest,
            domain,
            part,
            len(prepared.training),
            prepared.training.example,
            Checkpoint(self._store.folder, key),
            self._held_since,
            OnDemand(len(validation), validation.example) if validation else (),
            self._find_unlabelled,
        )

    def _find_unlabelled(self) -> Sequence[Patch]:
        self._unlabelled = found = self._prepared.unlabelled()
        return OnDemand(len(found), lambda index: found[index][0].read())

    def _held_since(self, part: Contribution, kind: str) -> Sequence[NDArray[np.bool_]]:
        sites = unpack_sites(self._store.get(part.sites or ""), kind)
        others = [
            c for domain in self._manifest.domains for c in domain.contributions if c is not part
        ]
        grounds = [Ground.from_tensors(self._store.get(d)) for c in others for d in c.held_ground]
        return OnDemand(len(sites), lambda index: sites[index].on(grounds))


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

    def all_absolute(paths: Paths | None) -> list[str] | None:
        return [absolute(path) for path in as_paths(paths)] if paths else None

    classes = request.classes
    return Sources(
        image=all_absolute(request.image) or [],
        labels=absolute(request.labels) if request.labels else None,
        field=request.field,
        layer=request.layer,
        classes=absolute(classes)
        if isinstance(classes, str | os.PathLike)
        else read_class_names(classes),
        stack=request.stack,
        holdout=request.holdout,
        test_image=all_absolute(request.test_image),
        rgb=list(request.rgb) if request.rgb else None,
        max_tiles=request.max_tiles,
        unlabelled=all_absolute(request.unlabelled),
        test_labels=absolute(request.test_labels) if request.test_labels else None,
    )
