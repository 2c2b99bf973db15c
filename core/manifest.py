"""The contents of a model's `manifest.json`."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from .colours import assign_colours
from .errors import InputError
from .names import BACKGROUND, name_key
from .requests import Setting

FORMAT_VERSION = 1
OTHER = "other"  # the column for whatever is no class of the domain
KEPT_IMAGES = "kept"  # begins the names of the parts of the state that hold training imagery
SUMS = "sums"  # and of those that only further learning needs

# A SHA-256, which is also the name of a tensor file in the model.
Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Colour = Annotated[str, StringConstraints(pattern=r"^#[0-9a-f]{6}$")]
Matrix = list[list[int]]
OneOrMore = str | list[str]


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
    dark: list[float]  # a dark value of each band but the extra layers, to notice an offset
    view: list[int]  # the three bands that the backbone sees, from 0
    view_low: list[float]
    view_high: list[float]

    @property
    def extras(self) -> int:
        return len(self.names) - len(self.dark)


class Habit(Record):
    """How a domain's first imagery was read, which holds for more in the same layout."""

    stored_bands: int  # in its files
    bands: list[int]  # the user's choice among those, from 1
    masked: bool
    mask_band: int | None  # if that was one of its own
    mask_values: list[str]


class Class(Record):
    name: str
    values: list[int]  # the label values that mean this class
    former: list[str] = []  # names that it had, and that labels may still use

    @property
    def code(self) -> int:
        """The class's pixel value in maps."""
        return self.values[0]

    @property
    def is_background(self) -> bool:
        return BACKGROUND in map(name_key, [self.name, *self.former])


def target_among(classes: Sequence[Class]) -> int | None:
    """The index of the one class that stands against a background, if that is all there is."""
    others = [index for index, known in enumerate(classes) if not known.is_background]
    return others[0] if len(others) == 1 < len(classes) else None


class Sources(Record):
    """The files and options that a contribution was read with, under `add`'s names for them."""

    image: OneOrMore
    labels: str | None = None
    field: str | None = None
    layer: str | None = None
    within: str | None = None
    target: str | None = None
    classes: str | dict[str, str] | None = None
    stack: bool = False
    bands: list[int | str] | None = None
    extra: OneOrMore | None = None
    mask: OneOrMore | None = None
    mask_band: int | None = None
    mask_values: list[int | str] | str | None = None
    scale: float | list[float | None] | None = None
    offset: float | list[float | None] | None = None
    holdout: float | None = None
    test_image: OneOrMore | None = None
    test_labels: str | None = None
    validation_image: OneOrMore | None = None
    validation_labels: str | None = None
    rgb: list[int] | None = None
    max_tiles: int | None = None
    unlabelled: OneOrMore | None = None


PATH_OPTIONS = (
    *("image", "labels", "within", "classes", "extra", "mask", "unlabelled"),
    *("test_image", "test_labels", "validation_image", "validation_labels"),
)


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
    trained_ground: Digest | None = None  # so that other imagery of it is never scored on
    scored_on: list[str] = []  # the imagery under its held-out labels, as `glance.mark` has it
    taught: Digest | None = None  # its labels, so that they count once
    signatures: Digest | None = None  # what its imagery looks like, to choose a domain
    sites: Digest | None = None  # where its kept images lie

    def files(self) -> set[str]:
        named = (self.chips, self.chip_features, self.taught, self.signatures, self.sites)
        return {digest for digest in (*named, *self.held_ground, self.trained_ground) if digest}


class Domain(Record):
    id: str
    name: str
    bands: Bands
    lens: Bands  # one scaling for all domains with like bands, so that their imagery compares
    habit: Habit
    resolution: float | None  # metres a pixel, at which it works
    coarsening: float = 1  # that, over the pixel size of its first imagery
    chip: int | None = None  # the side of a scene, in pixels
    classes: list[Class]  # they are only ever appended, so that an index keeps its meaning
    contributions: list[Contribution] = []
    lenders: list[str] = []  # the ids of the domains that it borrowed from

    @property
    def target(self) -> int | None:
        return target_among(self.classes)

    @property
    def native(self) -> float | None:
        """The pixel size of its first imagery, in metres."""
        return self.resolution and self.resolution / self.coarsening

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

    @model_validator(mode="after")
    def _refers_to_what_it_has(self) -> Self:
        if not self._used_scores() <= {None, *self.confusions}:
            raise ValueError("a step's scores are missing")
        for domain in self.domains:
            coloured = all(self.meaning(own.name) in self.colours for own in domain.classes)
            if not (coloured and domain.contributions and self.steps):
                raise ValueError("a domain is incomplete")
        return self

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
        used = self._used_scores()
        self.confusions = {key: value for key, value in self.confusions.items() if key in used}

    def _used_scores(self) -> set[str | None]:
        used = {step.before for step in self.steps}
        for measured in (m for step in self.steps for m in step.scores.values()):
            used |= {measured.held, measured.automatic, measured.folded}
        return used
