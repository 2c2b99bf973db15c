"""Penalties that hold important weights in place: EWC, online EWC and synaptic intelligence."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from ...store import Tensors
from ..base import State
from .settings import Settings
from .tensors import restore, stored

IMPORTANCE, ANCHOR = "importance", "anchor"


class Penalty:
    """`strength * sum(importance * (weight - anchor) ** 2)`, over the named weights."""

    samples_gradients = False  # whether `consolidate` reads the images' losses

    def __init__(self, weights: Mapping[str, Tensor], state: State, settings: Settings) -> None:
        self.weights, self.settings = weights, settings
        self.strength = settings.penalty
        self.importance = self._zeros()
        self.anchor = {name: weight.detach().clone() for name, weight in weights.items()}
        self.running: dict[str, Tensor] = {}  # what a checkpoint must hold
        restore(self.importance, state.get(IMPORTANCE, {}))
        restore(self.anchor, state.get(ANCHOR, {}))

    @torch.no_grad()
    def pull(self) -> Tensor:
        """Add the penalty's gradient to the task's, and give its value."""
        terms = []
        for name, weight in self.weights.items():
            if weight.grad is not None:
                moved = weight - self.anchor[name]
                force = self.importance[name] * moved
                weight.grad.add_(force, alpha=2 * self.strength)
                terms.append(moved.mul_(force).sum())
        return self.strength * torch.stack(terms).sum()

    def updated(self) -> None:
        """The optimiser has moved the weights."""

    def consolidate(self, image_losses: Iterable[Tensor]) -> dict[str, Tensors]:
        """After a task: the parts of the state that later steps need."""
        raise NotImplementedError

    def _zeros(self) -> dict[str, Tensor]:
        return {name: torch.zeros_like(weight) for name, weight in self.weights.items()}


class OnlineEwc(Penalty):
    """One penalty around the latest weights, which are those that the next step starts from."""

    samples_gradients = True

    def __init__(self, weights: Mapping[str, Tensor], state: State, settings: Settings) -> None:
        super().__init__(weights, state, settings)
        self.strength /= 2

    def consolidate(self, image_losses: Iterable[Tensor]) -> dict[str, Tensors]:
        for name, fisher in self._fisher(image_losses).items():
            self.importance[name].mul_(self.settings.decay).add_(fisher)
        return {IMPORTANCE: stored(self.importance)}

    def _fisher(self, image_losses: Iterable[Tensor]) -> dict[str, Tensor]:
        total, count = self._zeros(), 0
        for loss in image_losses:
            gradients = torch.autograd.grad(loss, list(self.weights.values()), allow_unused=True)
            count += 1
            for own, gradient in zip(total.values(), gradients, strict=True):
                if gradient is not None:
                    own.addcmul_(gradient, gradient)
        return {name: own / count for name, own in total.items()}


class Ewc(OnlineEwc):
    """A penalty for each task. Their sum is, but for a constant, one around their weighted mean."""

    def consolidate(self, image_losses: Iterable[Tensor]) -> dict[str, Tensors]:
        for name, fisher in self._fisher(image_losses).items():
            share = (fisher / self.importance[name].add_(fisher)).nan_to_num(1)
            self.anchor[name].lerp_(self.weights[name].detach(), share)
        return {IMPORTANCE: stored(self.importance), ANCHOR: stored(self.anchor)}


class SynapticIntelligence(Penalty):
    def __init__(self, weights: Mapping[str, Tensor], state: State, settings: Settings) -> None:
        super().__init__(weights, state, settings)
        self.running = self._zeros()
        self._before: dict[str, tuple[Tensor, Tensor]] = {}

    def pull(self) -> Tensor:
        self._before = {
            # A half-precision step that overflows is skipped, and so counts for nothing.
            name: (weight.detach().clone(), weight.grad.nan_to_num(0, 0, 0))
            for name, weight in self.weights.items()
            if weight.grad is not None
        }
        return super().pull()

    @torch.no_grad()
    def updated(self) -> None:
        for name, (weight, gradient) in self._before.items():
            self.running[name].addcmul_(gradient, weight.sub_(self.weights[name]))

    @torch.no_grad()
    def consolidate(self, image_losses: Iterable[Tensor]) -> dict[str, Tensors]:
        for name, weight in self.weights.items():
            change = (weight - self.anchor[name]).square()
            self.importance[name] += self.running[name] / (change + self.settings.damping)
        return {IMPORTANCE: stored(self.importance)}
