"""A plan of a comparison, as its TOML file has it. docs/compare.md describes the keys."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from ..data.sources import as_paths
from ..errors import InputError
from ..manifest import Record, Sources
from ..names import name_key
from ..requests import Setting

MAX_PLAN_BYTES = 2**20
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class Shares(Record):
    """Disjoint samples of a dataset that is published in one piece."""

    train: Annotated[float, Field(gt=0, le=1)]
    test: Share = 0
    validation: Share = 0
    unlabelled: Share = 0
    seed: NonNegativeInt = 0


class Dataset(Sources):
    """Its keys are `add`'s flags, but for the last six."""

    name: Name
    chip: int | None = None
    resolution: float | None = None
    backbone_size: Literal["small", "large"] | None = None
    same: list[str] = []

    renamed: dict[str, str] = {}  # from the labels' names for classes to those to report
    extends: str | None = None  # the dataset whose domain this one adds to
    split: Shares | None = None
    steps: list[PositiveInt] = []  # class-incremental: how many classes each step brings
    settings: dict[str, Setting] = {}
    seed_offset: NonNegativeInt = 0  # added to each of the plan's seeds


class Run(Record):
    strategy: str  # a name, or a class in `file`
    name: Name | None = None
    file: str | None = None
    settings: dict[str, Setting] = {}

    @property
    def title(self) -> str:
        return self.name or self.strategy


class Plan(Record):
    task: Literal["segment", "scene"] = "segment"
    preset: Literal["quick", "paper"] | None = None
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [0]
    orders: list[Annotated[list[str], Field(min_length=1)]] = []
    settings: dict[str, Setting] = {}
    domains: Annotated[list[Dataset], Field(min_length=1)]
    runs: Annotated[list[Run], Field(min_length=1)]

    def ordered(self) -> list[list[Dataset]]:
        by_name = {name_key(dataset.name): dataset for dataset in self.domains}
        for name in (n for order in self.orders for n in order if name_key(n) not in by_name):
            raise InputError(f"An order names '{name}', which is not one of the plan's domains.")
        return [[by_name[name_key(n)] for n in order] for order in self.orders] or [self.domains]


def read_plan(path: Path) -> Plan:
    content = _read_toml(path)
    for key in ("domains", "runs"):  # each may name other files, to take theirs
        files = content.get(key)
        if isinstance(files, str) or (
            isinstance(files, list) and all(isinstance(f, str) for f in files)
        ):
            entries = [e for f in as_paths(files) for e in _read_toml(path.parent / f).get(key, [])]
            content[key] = [e for index, e in enumerate(entries) if e not in entries[:index]]
    try:
        plan = Plan.model_validate(content)
    except pydantic.ValidationError as error:
        faults = error.errors()
        fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        cause = "There is no such key" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise InputError(f"The plan '{path}' is wrong at '{where}'. {cause}.") from error
    for kind, names in (
        ("domains", [dataset.name for dataset in plan.domains]),
        ("runs", [run.title for run in plan.runs]),
        *(("entries of an order", order) for order in plan.orders),
    ):
        keys = list(map(name_key, names))
        for twice in (name for name in names if keys.count(name_key(name)) > 1):
            raise InputError(
                f"Two {kind} of '{path}' are called '{twice}'. Give each its own name."
            )
    return plan


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_PLAN_BYTES:
            raise InputError(f"'{path}' is over 1 MB, and so is no plan. Name a .toml file.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"The plan '{path}' cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"The plan '{path}' is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The plan '{path}' is not valid TOML: {error}. Write paths with / or in 'single "
            "quotes'."
        ) from error
