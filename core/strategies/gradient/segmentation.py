"""Segmentation by an ERFNet: the losses and the predictor of DILRS and all its baselines."""

from collections.abc import Iterator
from typing import ClassVar

from torch import Tensor
from torch.nn import functional

from ...data.classes import UNLABELLED
from ...data.grid import TILE
from ...data.lesson import Lesson
from ...data.tiles import Tiles
from ...manifest import Domain
from ...names import BACKGROUND
from ...progress import Reporter
from ..base import Predictor, SegmentStrategy, State, Values, class_weights
from . import losses
from .course import Terms
from .crops import network_inputs
from .paths import Layout, Path, PathNetwork, as_bands
from .pixel_course import CHANNELS, Crops, PixelCourse, channels_part, looked_up
from .strategy import GradientStrategy, count_weights
from .tensors import restore

PAPER: Values = {
    **{"epochs": 150, "steps": 0, "batch": 36, "rate": 5e-4, "rate_power": 0.9},
    **{"weight_decay": 1e-4, "task_weight": 1, "crop": TILE, "shrink": 1, "turn": False},
    "least_steps": 10,  # an analyst's few tiles would otherwise get one update an epoch
}
QUICK: Values = {
    **PAPER,
    **{"epochs": 10, "steps": 25, "batch": 16, "rate": 3e-3, "crop": 32, "shrink": 2, "turn": True},
}


class Segmentation(GradientStrategy[PixelCourse, list[Crops]], SegmentStrategy):
    presets: ClassVar = {"paper": PAPER, "quick": QUICK}

    @classmethod
    def extends(cls, settings: Values) -> bool:
        return bool(settings.get("replay"))

    @property
    def layout(self) -> Layout:
        return Layout(decoder=self.settings.heads == "many")

    def course(self, state: State, lesson: Lesson, reporter: Reporter) -> PixelCourse:
        return PixelCourse(state, lesson, self.settings, self.device, self.layout, reporter)

    def losses(self, course: PixelCourse, batch: list[Crops]) -> Terms:
        own, *replayed = batch
        features = course.network.encode(course.path, own.inputs)
        logits = course.network[course.path.decoder](features)
        yield "task", self.settings.task_weight * course.task_loss(logits, own)
        for crops in replayed:
            earlier = course.network(course.paths[crops.domain.id], crops.inputs)
            yield "replay", self.settings.task_weight * course.task_loss(earlier, crops)
        yield from self._distil(course, own, features, logits)

    def parts_behind(self, domain: Domain) -> list[str]:
        return [*Path.of(self.model, domain, self.layout), channels_part(domain)]

    def predictor(self, state: State, domain: Domain) -> Predictor:
        network, path = self._network(state, domain)
        channels = state[channels_part(domain)][CHANNELS].tolist()

        # Training favours the rare class; against a background, that would inflate its area.
        favour = class_weights(domain).log().to(self.device.kind) * (domain.target is not None)

        def predict(tiles: Tiles) -> Tensor:
            logits = self.device.run(lambda x: network(path, x)[:, channels], self._inputs(tiles))
            return functional.interpolate(
                (logits - favour[:, None, None]).softmax(1), TILE, mode="bilinear"
            )

        return predict

    def embed(self, state: State, domain: Domain, tiles: Tiles) -> Tensor:
        network, path = self._network(state, domain)
        return self.device.run(lambda x: network.encode(path, x), self._inputs(tiles))

    def parameters(self, state: State) -> int:
        pieces = {name for d in self.model.domains for name in Path.of(self.model, d, self.layout)}
        return sum(count_weights(state[name]) for name in pieces)

    def _inputs(self, tiles: Tiles) -> Tensor:
        return network_inputs(tiles, self.layout.all_bands, self.settings.shrink)

    def _network(self, state: State, domain: Domain) -> tuple[PathNetwork, Path]:
        network, path = PathNetwork(), Path.of(self.model, domain, self.layout)
        pieces = {name: state[name] for name in path}
        network.add_path(path, self.layout, domain, len(pieces[path.decoder]["classifier.bias"]))
        for name, saved in pieces.items():
            restore(network[name].state_dict(), saved)
        return self.device.holding(network).eval(), path

    def _distil(self, course: PixelCourse, crops: Crops, features: Tensor, logits: Tensor) -> Terms:
        """Student against teacher on each earlier path; pieces that paths share run once."""
        settings, student, teacher = self.settings, course.network, course.teacher
        on_outputs = settings.class_weight or settings.distil_weight
        encoded: dict[tuple[str, ...], tuple[Tensor, Tensor]] = {}
        for old, path in _old_paths(course) if on_outputs or settings.feature_weight else ():
            if path.encoder not in encoded:
                inputs = crops.inputs
                if course.layout.all_bands:
                    inputs = as_bands(inputs, crops.domain.bands, old.bands)
                ours = path.encoder == course.path.encoder
                pair = features if ours else student.encode(path, inputs)
                encoded[path.encoder] = pair, teacher.encode(path, inputs)
                if weight := settings.feature_weight:
                    yield "features", weight * losses.feature_distillation(*encoded[path.encoder])
            if on_outputs:
                new, then = encoded[path.encoder]
                seen = course.width_of(path, course.known)
                new = (logits if path == course.path else student[path.decoder](new))[:, :seen]
                then = teacher[path.decoder](then)[:, :seen]
                if weight := settings.distil_weight:
                    yield "outputs", weight * losses.distillation(new, then, settings.temperature)
                if weight := settings.class_weight:
                    shared = looked_up(crops.target, self._shared_classes(crops.domain, old))
                    shared[shared >= seen] = UNLABELLED  # classes that an extension brings
                    yield "classes", weight * losses.class_distillation(new, then, shared)

    def _shared_classes(self, new: Domain, old: Domain) -> list[int | None]:
        background, indexes = self.model.meaning(BACKGROUND), self.model.translation(new, old)
        return [
            None if self.model.meaning(known.name) == background else index
            for known, index in zip(new.classes, indexes, strict=True)
        ]


def _old_paths(course: PixelCourse) -> Iterator[tuple[Domain, Path]]:
    by_path = {course.paths[domain.id]: domain for domain in course.old_domains}
    return ((domain, path) for path, domain in by_path.items())
