"""One step that learns a contribution, from its files to the commit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from .. import __version__
from ..checkpoint import Checkpoint
from ..data.chips import pack, unpack
from ..data.classes import read_class_names
from ..data.contribution import Prepared, prepare
from ..data.glance import mark
from ..data.ground import Ground
from ..data.imagery import Patch
from ..data.lesson import WITH_LABELS, WITHOUT_LABELS, Lesson, OnDemand
from ..data.past import Past, correct_chips
from ..data.scenes import Scene
from ..data.sites import Site, pack_sites, unpack_sites
from ..data.sources import as_paths, located
from ..data.survey import Survey
from ..errors import InputError
from ..evaluation.report import report_of
from ..files import check_space
from ..keys import key_of
from ..manifest import PATH_OPTIONS, Contribution, Domain, Manifest, Sources, Undo
from ..networks.editions import EDITIONS
from ..networks.weights import obtain_weights
from ..progress import Reporter
from ..requests import AddRequest
from ..results import AddResult, Disagreement, Estimate
from ..store import Store
from .edits import declare_same
from .loading import load_runtime
from .resolution import chosen_resolution

if TYPE_CHECKING:
    from .segmenting import Segmenter

MAX_DOMAINS = 500
ROOM_FOR_A_STEP = 40_000_000  # bytes: its sums and its chips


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
        if old is None and len(domains) >= MAX_DOMAINS:
            raise InputError(f"A model can have up to {MAX_DOMAINS} domains. Start a new one.")
        if old and request.resolution not in (None, old.resolution):
            raise InputError(
                f"'{old.name}' keeps its working resolution. Leave it out (--resolution), or add "
                "a new domain."
            )
        check_space(store.folder, ROOM_FOR_A_STEP)
        if manifest:
            store.verify(manifest)
        if task == "scene" and not EDITIONS[request.backbone_size or "small"].labels_scenes:
            raise InputError("Scene labels use the small backbone. Leave the backbone size out.")
        known = manifest.backbone if manifest else None
        obtain_weights(request.backbone, known, reporter, request.backbone_size)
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
        if manifest.previews and old is None and request.resolution is None:
            native = self._prepared
            if metres := chosen_resolution(self._runtime, request, native, past, reporter):
                # So that the labels that chose it are not the ones that it is scored on.
                past = replace(past, held=[*past.held, native.held_ground])
                coarser, quiet = (
                    replace(request, resolution=metres),
                    reporter.part(0.18, 0.19, warns=False),
                )
                self._prepared = prepare(coarser, task, domains, None, past, quiet)

    def estimate(self) -> Estimate:
        from ..strategies.base import Trains

        runtime, lesson, seconds = self._runtime, self._lesson(), None
        if lesson.size and isinstance(runtime.strategy, Trains):
            seconds = runtime.strategy.seconds_to_learn(runtime.state, lesson, runtime.reporter)
        return Estimate(seconds=seconds, preset=self._manifest.preset, device=runtime.device)

    def learn(self) -> AddResult:
        manifest, runtime, redone = self._manifest, self._runtime, self._redone
        domain, contribution = self._prepared.domain, self._prepared.contribution
        review, chips = self._review(), self._prepared.holdout.chips()
        contribution.scored_on = sorted({mark(chip.origin) for chip in chips})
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
        return AddResult(
            domain=domain.name, review=review, device=runtime.device, **report_of(manifest)
        )

    def _review(self) -> list[Disagreement]:
        """Labels that are used again on new imagery may have gone out of date."""
        survey, old = self._prepared.survey, self._old
        if old is None or self._redone or not (isinstance(survey, Survey) and survey.repeated):
            return []
        from .review import disagreements  # shapely is slow to import

        runtime = cast("Segmenter", self._runtime)
        cells = [place.cell for place in survey.places if not survey.past.knows_image(place.key)]
        found = disagreements(runtime.mapper(old), survey.labels, cells, runtime.reporter, 0.18)
        if found:
            runtime.reporter.warn(
                f"{len(found)} feature(s) of '{survey.labels.name}' disagree with what "
                f"'{old.name}' had learnt, and are listed for review. If their ground has changed, "
                "correct them and retrain this part."
            )
        return [own.entry for own in found]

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
        return replace(
            prepared.lesson(manifest, Checkpoint(self._store.folder, key)),
            held_since=self._held_since,
            validation=OnDemand(len(validation), validation.example) if validation else (),
            unlabelled=self._find_unlabelled,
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
    if (trained := prepared.training.trained_ground()).nodes.size:
        contribution.trained_ground = store.put(trained.to_tensors())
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
    options = {name: getattr(request, name) for name in Sources.model_fields}
    if isinstance(request.classes, Mapping):
        options["classes"] = read_class_names(request.classes)
    for name in PATH_OPTIONS:
        if not isinstance(options[name], dict):
            paths = list(map(located, as_paths(options[name])))
            one = name.endswith(("labels", "within", "classes"))
            options[name] = (paths[0] if one else paths) if paths else None
    return Sources.model_validate(options)
