"""The contents of a model's `manifest.json`."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

from .colours import assign_colours
from .errors import InputError
from .names import name_key
from .requests import Setting

FORMAT_VERSION = 1
OTHER = "other"  # the column for whatever is no class of the domain
KEPT_IMAGES = "kept"  # begins the names of the parts of the state that hold training imagery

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
    former: list[str] = []  # names that it had, and that labels may still use

    @property
    def code(self) -> int:
        """The class's pixel value in maps."""
        return self.values[0]


class Sources(Record):
    """The files and options that a contribution was read with, for retraining it."""

    image: list[str]
    labels: str | None
    field: str | None
    layer: str | None
    classes: str | dict[str, str] | None
    stack: bool
    holdout: float
    test_image: list[str] | None
    test_labels: str | None
    rgb: list[int] | None = None
    max_tiles: int | None = None
    unlabelled: list[str] | None = None


class Contribution(Record):
    """Images and labels given in one go. Lists follow the classes that the domain had then."""

    id: str
    images: int
    seed: int
    sources: Sources | None = None
    settings: dict[str, float] = {}
    trained: list[int]  # labelled pixels, or scenes
    areas: list[int]  # the separate labelled groups of each class
    held_areas: int
    own_test_labels: bool
    exported: bool = False  # its chips stayed behind, so its last score stands
    chips: Digest | None = None
    chip_features: Digest | None = None  # spares the backbone when the chips are scored again
    held_ground: list[Digest] = []
    taught: Digest | None = None  # its labels, so that they count once
    signatures: Digest | None = None  # what its imagery looks like, to choose a domain
    sites: Digest | None = None  # where its kept images lie

    def files(self) -> set[str]:
        named = (self.chips, self.chip_features, self.taught, self.signatures, self.sites)
        return {digest for digest in (*named, *self.held_ground) if digest}


class Domain(Record):
    id: str
    name: str
    bands: Bands
    lens: Bands  # one scaling for all domains with like bands, so that their imagery compares
    resolution: float | None  # metres a pixel
    chip: int | None = None  # the side of a scene, in pixels
    classes: list[Class]  # they are only ever appended, so that an index keeps its meaning
    contributions: list[Contribution] = []
    lenders: list[str] = []  # the ids of the domains that it borrowed from

    def trained(self) -> list[int]:
        counts = zip_longest(
            [0] * len(self.classes), *(c.trained for c in self.contributions), fillvalue=0
        )
        return [sum(column) for column in counts]

    def live_classes(self) -> list[int]:
        """The indexes of the classes that some contribution still teaches."""
        return [index for index, count in enumerate(self.trained()) if count]

    def teacher_of(self, index: int) -> Contribution:
        """The contribution that brought a class."""
        parts = self.contributions
        return next((part for part in parts if index < len(part.trained)), parts[-1])

    def contribution(self, number: int | None) -> Contribution:
        count = len(self.contributions)
        if not (count == 1 if number is None else 1 <= number <= count):
            raise InputError(
                f"The domain '{self.name}' has {count} contribution(s). Choose one by its number, "
                "from 1 (--contribution)."
            )
        return self.contributions[(number or 1) - 1]


class Confusion(Record):
    counts: Matrix  # a row for each class of the domain that is scored
    columns: dict[str, int]  # how many columns each domain's classes take, by its id or OTHER
    pairs: list[tuple[int, int]] = []  # for scenes: each chip's row and column
    by_group: list[tuple[int, int, int, int]] = []  # group, row, column, count
    by_margin: list[tuple[int, int, int]] = []  # the winning score's lead as a bin, right, wrong


class Measured(Record):
    """How one contribution scored after a step, as keys of `Manifest.confusions`."""

    domain: str
    held: Digest | None = None
    automatic: Digest | None = None  # the hold-out again, with the domain chosen automatically
    folded: Digest | None = None


class Undo(Record):
    """What a step replaced; None for what it created."""

    state: dict[str, Digest | None]
    domain: Domain | None
    synonyms: dict[str, str]
    settings: dict[str, Setting] = {}


class Step(Record):
    action: Literal["add", "extend", "retrain", "remove"]
    domain: str  # its id
    name: str  # and its name then, in case it is removed
    time: str
    device: str
    scores: dict[str, Measured]  # by contribution
    before: Digest | None = None  # the new hold-out, scored before it was learnt
    undo: Undo | None = None
    seconds: float | None = None  # that the strategy took to learn


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    task: Literal["segment", "scene"]
    strategy: str
    remark: str
    removable: bool  # whether the strategy can unlearn a contribution
    extendable: bool = True
    previews: bool = False  # whether the strategy can learn labels roughly, at once
    trains: bool = False  # whether it trains a network, which takes minutes or more
    explains: bool = False  # whether it can show what speaks for a scene's label
    preset: str | None = None
    settings: dict[str, Setting] = {}  # all of the strategy's, so that no new default alters them
    backbone: Backbone
    domains: list[Domain] = []
    synonyms: dict[str, str] = {}  # from the key of a class's name to the one that it means
    colours: dict[str, Colour] = {}  # by `meaning`
    state: dict[str, Digest] = {}  # the strategy's tensor files, by its own names for them
    steps: list[Step] = []
    confusions: dict[Digest, Confusion] = {}  # by a hash of all that gave them

    def find(self, name: str) -> Domain | None:
        return next((d for d in self.domains if name_key(d.name) == name_key(name)), None)

    def domain(self, name: str) -> Domain:
        found = self.find(name)
        if found is None:
            known = ", ".join(f"'{domain.name}'" for domain in self.domains)
            advice = f"Choose one of {known}." if known else "Add it first."
            raise InputError(f"The model has no domain '{name}'. {advice}")
        return found

    def meaning(self, class_name: str) -> str:
        """Classes that have the same meaning are the same class, in whichever domain."""
        key = name_key(class_name)
        return self.synonyms.get(key, key)

    def translation(self, source: Domain, target: Domain) -> list[int | None]:
        """For each class of `source`, the index of the same class in `target`."""
        indexes = {self.meaning(known.name): i for i, known in enumerate(target.classes)}
        return [indexes.get(self.meaning(known.name)) for known in source.classes]

    def colour(self, of: Class) -> str:
        return self.colours[self.meaning(of.name)]

    def colour_classes(self, wished: Mapping[str, str] | None = None) -> None:
        """Give a colour to each class that lacks one: as `wished` by name, or a default."""
        wishes = {self.meaning(name): colour for name, colour in (wished or {}).items()}
        for domain in self.domains:
            meanings = [self.meaning(known.name) for known in domain.classes]
            granted = {meaning: wishes[meaning] for meaning in meanings if meaning in wishes}
            self.colours = assign_colours(granted | self.colours, meanings)

    def files(self) -> set[str]:
        """The tensor files that the model needs, also to undo its steps."""
        undos = [step.undo for step in self.steps if step.undo]
        domains = [*self.domains, *(undo.domain for undo in undos if undo.domain)]
        states: list[Mapping[str, str | None]] = [self.state, *(undo.state for undo in undos)]
        files = {digest for state in states for digest in state.values() if digest}
        return files.union(*(part.files() for domain in domains for part in domain.contributions))

    def drop_unused_scores(self) -> None:
        used = {step.before for step in self.steps}
        for measured in (m for step in self.steps for m in step.scores.values()):
            used |= {measured.held, measured.automatic, measured.folded}
        self.confusions = {key: value for key, value in self.confusions.items() if key in used}
