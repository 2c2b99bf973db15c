"""Scene labels by a ResNet: the losses and the classifier of CCLNet and all its baselines."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...data.imagery import Patch
from ...data.lesson import Lesson
from ...manifest import Bands, Contribution
from ...networks.resnet import SceneNetwork
from ...networks.score_cam import score_cam
from ...progress import Reporter
from ..base import Classifier, Guesses, Rows, SceneStrategy, State, Values
from . import losses
from .course import Terms
from .pictures import picture_of
from .scene_course import GATE, NETWORK, Pictures, SceneCourse, gate_part, load_network
from .strategy import GradientStrategy, count_weights

GatedClassifier = Callable[[Tensor, Sequence[Contribution] | None], Tensor]

PAPER: Values = {
    **{"network": "wide_resnet50_2.tv_in1k", "side": 256, "least_area": 0.5, "jitter": 0.4},
    **{"epochs": 50, "steps": 0, "batch": 16, "first_batch": 24, "rate": 6e-5, "head_rate": 6e-5},
    **{"rate_power": 0, "weight_decay": 1e-5, "task_weight": 1, "replay": False},
    "warm_up_images": 0,
}
QUICK: Values = {
    **PAPER,
    **{"network": "resnet18.tv_in1k", "side": 112, "jitter": 0.1},
    **{"epochs": 5, "steps": 8, "first_batch": 16, "rate": 2e-4, "head_rate": 5e-4},
    **{"rate_power": 0.9, "warm_up_images": 1500},
}


class Scenes(GradientStrategy[SceneCourse, Pictures], SceneStrategy):
    remark = (
        "Each step changes the one network that serves all domains, and later classes compete "
        "with earlier ones, so scores can fall."
    )
    presets: ClassVar = {"paper": PAPER, "quick": QUICK}

    def course(self, state: State, lesson: Lesson, reporter: Reporter) -> SceneCourse:
        return SceneCourse(state, lesson, self.settings, self.device, reporter)

    def losses(self, course: SceneCourse, batch: Pictures) -> Terms:
        settings, network = self.settings, course.network
        seen = network(batch.labelled)
        logits = network.classify(seen.pooled * batch.gates)
        learning, retention = 1 if course.first else settings.task_weight, settings.retention_weight
        yield "task", learning * losses.cross_entropy(logits, batch.target)
        if batch.unlabelled is not None:
            projections = network.projection(network(batch.unlabelled).pooled)
            contrast = losses.contrastive(projections, settings.contrast_temperature)
            yield "contrast", learning * settings.contrast_weight * contrast
        distils = settings.spatial_weight or settings.class_weight or settings.distil_weight
        if course.first or not distils:
            return
        then = course.teacher(batch.labelled)
        new, old = (
            x[:, course.old_columns] for x in (logits, course.teacher.classify(then.pooled))
        )
        if weight := retention * settings.spatial_weight:
            yield "spatial", weight * losses.spatial_distillation(seen.stages, then.stages)
        if weight := retention * settings.class_weight:
            yield "classes", weight * losses.logit_distillation(new, old)
        if weight := retention * settings.distil_weight:
            yield "outputs", weight * losses.distillation(new, old, settings.temperature)

    def describe(self, patches: Sequence[Patch], lens: Bands) -> Rows:
        return np.stack([picture_of(patch, lens, self.settings.side) for patch in patches])

    def classifier(self, state: State) -> Classifier:
        network = self._network(state)
        logits_of = self._gated(state, network)

        def classify(rows: Rows, tasks: Sequence[Contribution] | None) -> Guesses:
            logits = logits_of(self._pooled(network, rows), tasks)
            return Guesses(logits.cpu().numpy(), -math.inf)

        return classify

    def embed(self, state: State, rows: Rows) -> Tensor:
        return self._pooled(self._network(state), rows)

    def parameters(self, state: State) -> int:
        return count_weights({k: v for k, v in state[NETWORK].items() if "projection" not in k})

    def explain(
        self, state: State, row: Rows, column: int, stage: int, reporter: Reporter
    ) -> NDArray[np.float32]:
        network = self._network(state)
        logits_of = self._gated(state, network)
        picture = torch.tensor(row, device=self.device.kind) / 255

        def chance(pictures: Tensor) -> Tensor:
            pooled = self.device.run(lambda x: network(x).pooled, pictures)
            return logits_of(pooled, None).softmax(1)[:, column]

        maps = self.device.run(lambda x: network(x).stages[stage - 1], picture[None])[0]
        return score_cam(picture, maps, chance, reporter).cpu().numpy()

    def _network(self, state: State) -> SceneNetwork:
        network = load_network(state[NETWORK], self.model, self.settings)
        return self.device.holding(network).eval().requires_grad_(False)

    def _pooled(self, network: SceneNetwork, rows: Rows) -> Tensor:
        return self.device.run(lambda x: network(x / 255).pooled, torch.tensor(rows))

    def _gated(self, state: State, network: SceneNetwork) -> GatedClassifier:
        """Each scene under its task's gate; with no task given, each class under its own."""
        domains = self.model.domains
        gates = {
            part.id: torch.tensor(state[gate_part(part)][GATE], device=self.device.kind)
            for domain in domains
            for part in domain.contributions
        }
        by_class = [gates[d.teacher_of(i).id] for d in domains for i in range(len(d.classes))]
        weight, bias = (
            torch.cat([head.get_parameter(name) for head in network.heads])
            for name in ("weight", "bias")
        )
        gated_weight = weight * torch.stack(by_class)

        def logits(pooled: Tensor, tasks: Sequence[Contribution] | None) -> Tensor:
            if tasks is None:
                return torch.addmm(bias, pooled, gated_weight.T)
            return network.classify(pooled * torch.stack([gates[task.id] for task in tasks]))

        return logits
