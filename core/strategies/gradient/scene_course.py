"""One step of training a scene network: its growing classifier, the teacher and the data."""

import copy
import time
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...data.lesson import WITH_LABELS, WITHOUT_LABELS, Example, Lesson
from ...manifest import Contribution, Manifest
from ...networks.device import Device
from ...networks.resnet import SceneNetwork
from ...networks.weights import obtain_scene_network
from ...parallel import ordered_map
from ...progress import Reporter
from ...store import Tensors
from ..base import State
from .course import Course
from .fitting import fit_columns
from .kept import earlier_kept, pack_kept
from .losses import cross_entropy
from .pictures import Picture, picture_of, varied
from .settings import Settings
from .tensors import restore, stored

NETWORK, GATE = "network", "gate"
PROBE_PIXELS = 4 * 256**2


class Pictures(NamedTuple):
    labelled: Tensor  # [scene, RGB, y, x], in 0 to 1
    target: Tensor  # columns among all domains' classes
    gates: Tensor  # [scene, feature]: 1, or 0 where its task leaves a feature out
    unlabelled: Tensor | None  # a view of each unlabelled scene, then another of each


class _Labelled(NamedTuple):
    picture: Picture
    column: int
    gate: Tensor


def gate_part(contribution: Contribution) -> str:
    return f"{GATE}/{contribution.id}"


def load_network(saved: Tensors, model: Manifest, settings: Settings) -> SceneNetwork:
    network = SceneNetwork(settings.network, [len(domain.classes) for domain in model.domains])
    restore(network.state_dict(), saved)
    return network


class SceneCourse(Course[Pictures]):
    network: SceneNetwork

    def __init__(
        self, state: State, lesson: Lesson, settings: Settings, device: Device, reporter: Reporter
    ) -> None:
        super().__init__(lesson, settings, device)
        model, saved = lesson.model, state.get(NETWORK, {})
        self.probe_batch = max(2, PROBE_PIXELS // settings.side**2)
        self.network = load_network(saved, model, settings)
        if self.first:
            weights = obtain_scene_network(settings.network, model.backbone.folder, reporter)
            self.network.load_pretrained(weights)
            self.batch_size = settings.first_batch or settings.batch
        self.teacher = copy.deepcopy(device.holding(self.network)).eval().requires_grad_(False)

        sizes = (len(domain.classes) for domain in model.domains)
        self._starts = dict(
            zip((d.id for d in model.domains), accumulate([0, *sizes]), strict=False)
        )
        self.old_columns = [
            start + index
            for position, start in enumerate(self._starts.values())
            for index in range(len(saved.get(f"heads.{position}.bias", ())))
        ]
        position = list(self._starts).index(lesson.domain.id)
        self._head: Any = self.network.heads[position]
        self._known_rows = len(saved.get(f"heads.{position}.bias", ()))
        ranks = self.rng().permutation(self.network.width)
        self._gate = torch.tensor(ranks >= settings.gated * len(ranks)).float()

        self._own = _read(lambda i: self._labelled(lesson.example(i)), lesson.size, reporter)
        self._own_unlabelled: list[Picture] = []
        if settings.contrast_weight and (given := lesson.unlabelled()):
            lens, side = lesson.domain.lens, settings.side
            self._own_unlabelled = _read(
                lambda index: picture_of(given[index], lens, side), len(given), reporter
            )
        self._pool, self._unlabelled = list(self._own), list(self._own_unlabelled)
        if settings.replay:
            self._add_replay(state, reporter)
        self.size = len(self._pool)
        self._contrasts = bool(settings.contrast_weight) and not self.first
        if self._contrasts and not self._unlabelled:
            reporter.warn(
                "There are no unlabelled images (--unlabelled), so the contrastive loss uses the "
                "labelled ones."
            )
            self._unlabelled = [scene.picture for scene in self._pool]

    def groups(self) -> list[dict[str, Any]]:
        network, rate = self.network, self.settings.rate
        fresh = [*network.heads.parameters(), *network.projection.parameters()]
        return [
            {"params": list(network.body.parameters()), "lr": rate},
            {"params": fresh, "lr": self.settings.head_rate or rate},
        ]

    def warm_up(self, reporter: Reporter) -> None:
        """Fit the classifier's new rows to the features as they are, which few steps could not."""
        if not (batches := self._warm_up_batches()):
            return
        rng = self.rng(0, 0, 0)
        seen = [
            self._features_of(own, rng) for own in reporter.each(batches, "Fitting the new classes")
        ]
        features, target = (torch.cat(parts) for parts in zip(*seen, strict=True))
        head, start, known = self._head, self._starts[self.lesson.domain.id], self._known_rows
        with torch.no_grad():
            new = range(start + known, start + head.out_features)
            weight, bias = fit_columns(features, self.network.classify(features), target, new)
            head.weight[known:], head.bias[known:] = weight, bias

    def seconds_to_warm_up(self) -> float:
        batches, began = self._warm_up_batches(), time.perf_counter()
        if batches:
            self._features_of(batches[0], self.rng())[0].cpu()
        return (time.perf_counter() - began) * len(batches)

    def batch(self, draws: range) -> Pictures:
        rng, unlabelled = self.rng(0, draws.start), None
        scenes = [self._pool[index] for index in self.drawn(draws, self.size)]
        labelled = varied([scene.picture for scene in scenes], self.settings, rng)
        if self._contrasts:
            chosen = self.drawn(draws, len(self._unlabelled), stream=1)
            unlabelled = varied([self._unlabelled[i] for i in chosen] * 2, self.settings, rng)
        return _pictures(scenes, labelled, unlabelled)

    def image_loss(self, index: int) -> Tensor:
        return cross_entropy(*self._judge(self._own[index]))

    @torch.no_grad()
    def validate(self, reporter: Reporter) -> float:
        examples = reporter.each(self.lesson.validation, "Validating")
        judged = (self._judge(self._labelled(example)) for example in examples)
        return float(np.mean([bool(logits.argmax() == target) for logits, target in judged]))

    def parts(self, reporter: Reporter) -> dict[str, Tensors]:
        part, start = self.lesson.contribution, self._starts[self.lesson.domain.id]
        parts = {NETWORK: stored(self.network.state_dict())}
        parts[gate_part(part)] = stored({GATE: self._gate})

        def labelled(index: int) -> Tensors:
            scene = self._own[index]
            return {"picture": scene.picture, "class": np.array(scene.column - start)}

        if self.settings.replay:
            others = self._own_unlabelled
            parts |= pack_kept(WITH_LABELS, part, len(self._own), labelled)
            parts |= pack_kept(WITHOUT_LABELS, part, len(others), lambda i: {"picture": others[i]})
        return parts

    def _warm_up_batches(self) -> list[list[_Labelled]]:
        count = min(self.size, self.settings.warm_up_images)
        chosen = self.drawn(range(count + -count % self.batch_size), self.size, stream=2)
        return [[self._pool[i] for i in own] for own in np.reshape(chosen, (-1, self.batch_size))]

    @torch.no_grad()
    def _features_of(
        self, scenes: list[_Labelled], rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """With the statistics of their batch, as training will see them."""
        pictures = varied([scene.picture for scene in scenes], self.settings, rng)
        batch = self.device.moved(_pictures(scenes, pictures))
        with self.device.autocast():
            return self.network.train()(batch.labelled).pooled.float() * batch.gates, batch.target

    def _add_replay(self, state: State, reporter: Reporter) -> None:
        for domain, part, kept in earlier_kept(WITH_LABELS, state, self.lesson, reporter):
            gate, start = torch.tensor(state[gate_part(part)][GATE]), self._starts[domain.id]
            self._pool += [
                _Labelled(k["picture"], start + int(k["class"]), gate)
                for k, held in kept
                if not held.any()
            ]
        for *_, kept in earlier_kept(WITHOUT_LABELS, state, self.lesson, reporter):
            self._unlabelled += [example["picture"] for example, held in kept if not held.any()]

    def _labelled(self, example: Example) -> _Labelled:
        domain = self.lesson.domain
        picture = picture_of(example.patch, domain.lens, self.settings.side)
        return _Labelled(picture, self._starts[domain.id] + int(example.target), self._gate)

    def _judge(self, scene: _Labelled) -> tuple[Tensor, Tensor]:
        batch = self.device.moved(_pictures([scene], torch.tensor(scene.picture[None]) / 255))
        pooled = self.network(batch.labelled).pooled
        return self.network.classify(pooled * batch.gates), batch.target


def _read(read: Callable[[int], Any], count: int, reporter: Reporter) -> list[Any]:
    return list(reporter.each(ordered_map(read, range(count)), "Reading the scenes"))


def _pictures(
    scenes: list[_Labelled], labelled: Tensor, unlabelled: Tensor | None = None
) -> Pictures:
    columns, gates = [scene.column for scene in scenes], [scene.gate for scene in scenes]
    return Pictures(labelled, torch.tensor(columns), torch.stack(gates), unlabelled)
