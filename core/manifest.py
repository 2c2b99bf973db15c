"""The contents of a model's `manifest.json`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from .errors import InputError
from .names import name_key

FORMAT_VERSION = 1

# A SHA-256, which is also the name of a tensor file in the model.
Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Colour = Annotated[str, StringConstraints(pattern=r"^#[0-9a-f]{6}$")]
Matrix = list[list[int]]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Backbone(Record):
    name: str
    sha256: Digest
    folder: str | None = None  # where the user last kept it, when not in the hub's cache


class Bands(Record):
    """A domain's bands and their scaling, fixed by its first contribution."""

    names: list[str | None]
    dtype: str
    mean: list[float]
    deviation: list[float]  # 0 for a constant band
    magnitude: float  # the size of a bright value, to notice imagery in other units
    view: list[int]  # the three bands that the backbone sees, from 0
    view_low: list[float]
    view_high: list[float]


class Class(Record):
    name: str
    values: list[int]  # the label values that mean this class

    @property
    def code(self) -> int:
        """The class's pixel value in maps."""
        return self.values[0]


class Contribution(Record):
    """Images and labels given in one go. Lists and matrices follow the domain's classes."""

    id: str
    images: int
    seed: int
    settings: dict[str, float]
    trained_pixels: list[int]
    areas: list[int]  # the separate labelled groups of each class
    held_areas: int
    own_test_labels: bool
    chips: Digest | None
    held_ground: Digest | None
    out_of_fold: Matrix | None


class Domain(Record):
    id: str
    name: str
    bands: Bands
    resolution: float | None  # metres a pixel
    classes: list[Class]
    contributions: list[Contribution]


class Step(Record):
    domain: str  # the id of the domain that was learnt
    time: str
    device: str
    scores: dict[str, Digest]  # from a domain's id to a key of `Manifest.confusions`


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    task: str
    strategy: str
    remark: str
    backbone: Backbone
    domains: list[Domain] = []
    colours: dict[str, Colour] = {}  # by the key of a class's name
    state: dict[str, Digest] = {}  # the strategy's tensor files, by its own names for them
    steps: list[Step] = []
    # Hold-out matrices, by a hash of the weights, back end and chips that gave them.
    confusions: dict[Digest, Matrix] = {}

    def find(self, name: str) -> Domain | None:
        return next((d for d in self.domains if name_key(d.name) == name_key(name)), None)

    def domain(self, name: str) -> Domain:
        found = self.find(name)
        if found is None:
            known = ", ".join(f"'{domain.name}'" for domain in self.domains)
            raise InputError(f"The model has no domain '{name}'. Choose one of {known}.")
        return found

    def colour(self, of: Class) -> str:
        return self.colours[name_key(of.name)]
