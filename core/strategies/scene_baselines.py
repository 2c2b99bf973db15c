"""The baselines of CCLNet, on its network. Each replays earlier scenes only if it is told to."""

from typing import ClassVar

from .gradient import penalties
from .gradient.scenes import Scenes
from .gradient.strategy import QUICK_FISHER_IMAGES


class Finetune(Scenes):
    summary = "A ResNet, trained on with each new domain. Without replay it forgets the most."


class Ewc(Scenes):
    summary = "Elastic weight consolidation: fine-tuning that holds important weights in place."
    own: ClassVar = {"penalty": 50, "fisher_images": 0}
    own_quick: ClassVar = {"fisher_images": QUICK_FISHER_IMAGES}
    penalty: ClassVar[type[penalties.Penalty]] = penalties.Ewc


class OnlineEwc(Ewc):
    summary = "Elastic weight consolidation around the latest weights alone."
    own: ClassVar = {**Ewc.own, "decay": 1}
    penalty = penalties.OnlineEwc


class Lwf(Scenes):
    summary = "Learning without forgetting: fine-tuning that imitates the earlier outputs."
    own: ClassVar = {"distil_weight": 1, "temperature": 2}


class Si(Scenes):
    summary = "Synaptic intelligence: fine-tuning that holds the weights that lowered the loss."
    own: ClassVar = {"penalty": 0.1, "damping": 0.1}
    penalty = penalties.SynapticIntelligence


class Xdg(Scenes):
    summary = "Context-dependent gating: each step uses a random fifth of the features."
    remark = (
        "Scores use the gate of the step that a scene belongs with. Labelling new imagery cannot, "
        "so it may do worse than they say."
    )
    own: ClassVar = {"gated": 0.8}
