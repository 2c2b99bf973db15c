"""The two editions of the backbone. Each gives a tile as many features, but a model has one."""

from typing import NamedTuple

from ..errors import InputError
from ..manifest import Backbone

FILE = "model.safetensors"


class Edition(NamedTuple):
    architecture: str
    revision: str  # on the hub
    sha256: str
    file: str  # its name in a backbone folder
    width: int
    tapped_blocks: tuple[int, ...]
    labels_scenes: bool = True
    cost: int = 1  # the time that a tile takes, against the small one
    # Blocks in which a few activations are so huge that 8 bits would round all others away.
    spiking_blocks: tuple[int, ...] = ()

    @property
    def repository(self) -> str:
        return f"timm/{self.architecture}"


SMALL = Edition(
    "vit_small_patch14_dinov2.lvd142m",
    "4610ca143709d58a633b6397a74412c2c3842454",  # pragma: allowlist secret
    "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",  # pragma: allowlist secret
    FILE,
    width=384,
    tapped_blocks=(2, 4, 6, 8),
)
LARGE = Edition(
    "vit_base_patch14_dinov2.lvd142m",
    "4685c99dabffe5affac90bd99dbffd25801ae58d",  # pragma: allowlist secret
    "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",  # pragma: allowlist secret
    "vit_base_patch14_dinov2.lvd142m.safetensors",
    width=768,
    tapped_blocks=(5, 11),
    labels_scenes=False,
    cost=5,
    spiking_blocks=(9, 10),
)
EDITIONS = {"small": SMALL, "large": LARGE}


def size_of(backbone: Backbone) -> str:
    for size, edition in EDITIONS.items():
        if edition.repository == backbone.name:
            return size
    raise InputError(f"The model's backbone, {backbone.name}, is unknown here. Update Landlore.")
