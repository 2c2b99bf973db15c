"""The path of each domain through an ERFNet whose pieces it shares or owns."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...manifest import Bands, Domain, Manifest
from ...names import name_key
from ...networks.erfnet import Decoder, Halving, Norms, Trunk

VIEW_BANDS = 3


class Layout(NamedTuple):
    """Which pieces each domain has to itself."""

    decoder: bool = False
    adapters: bool = False  # with batch norms
    everything: bool = False

    @property
    def all_bands(self) -> bool:
        """With one decoder for all, a network takes the three-band view."""
        return self.decoder


class Path(NamedTuple):
    """The names of a domain's pieces. They go by position, since domains are only appended."""

    stem: str
    trunk: str
    norms: str
    decoder: str

    @property
    def encoder(self) -> tuple[str, str, str]:
        return self[:3]

    @classmethod
    def of(cls, model: Manifest, domain: Domain, layout: Layout) -> "Path":
        position = [known.id for known in model.domains].index(domain.id)
        other_bands = layout.all_bands and not same_bands(domain.bands, model.domains[0].bands)
        owned = (other_bands, False, layout.adapters, layout.decoder)
        pieces = zip(cls._fields, owned, strict=True)
        return cls(*(f"{piece} {position * (own or layout.everything)}" for piece, own in pieces))


def same_bands(a: Bands, b: Bands) -> bool:
    """Unnamed bands are taken to be the same if their number and true colours are."""
    if (len(a.names), a.view) != (len(b.names), b.view):
        return False
    named = ((x, y) for x, y in zip(a.names, b.names, strict=True) if x and y)
    return all(name_key(x) == name_key(y) for x, y in named)


def as_bands(inputs: Tensor, given: Bands, wanted: Bands) -> Tensor:
    """Imagery for a path that takes other bands: its true colours, and their mean for the rest."""
    if same_bands(given, wanted):
        return inputs
    view = inputs[:, given.view]
    translated = view.mean(1, keepdim=True).repeat(1, len(wanted.names), 1, 1)
    for band, plane in zip(wanted.view, view.unbind(1), strict=True):
        translated[:, band] = plane
    return translated


class PathNetwork(nn.ModuleDict):
    def add_path(self, path: Path, layout: Layout, domain: Domain, classes: int) -> None:
        """Give it those pieces of the path that it lacks, with random weights."""
        bands = len(domain.bands.names) if layout.all_bands else VIEW_BANDS
        makers = (
            lambda: Halving(bands),
            Trunk,
            lambda: Norms(layout.adapters),
            lambda: Decoder(classes),
        )
        self.update({n: make() for n, make in zip(path, makers, strict=True) if n not in self})

    def encode(self, path: Path, inputs: Tensor) -> Tensor:
        stemmed = self[path.stem](inputs.contiguous(memory_format=torch.channels_last))
        return self[path.trunk](stemmed, self[path.norms])

    def forward(self, path: Path, inputs: Tensor) -> Tensor:
        return self[path.decoder](self.encode(path, inputs))

    def weights_of(self, pieces: Iterable[str]) -> list[nn.Parameter]:
        return [weight for name in pieces for weight in self[name].parameters()]
