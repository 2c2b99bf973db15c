"""What the verbs return. The API, `--json` and the worker give these same dictionaries.

Scores are fractions, and None where they are undefined.
Standard library only: the plugin imports this.
"""

from __future__ import annotations

from typing import Any, TypedDict

Event = dict[str, Any]


class ClassScore(TypedDict):
    name: str
    code: int
    colour: str
    iou: float | None
    precision: float | None
    recall: float | None
    pixels: int
    out_of_fold: bool


class Scores(TypedDict):
    miou: float | None
    oa: float | None
    kappa: float | None
    classes: list[ClassScore]
    confusion: list[list[int]]  # a row for each true class, a column for each mapped one


class DomainReport(Scores):
    name: str
    bands: int
    resolution: float | None  # metres a pixel
    basis: str  # what the score rests on, for people
    history: list[float | None]  # mIoU after each step
    forgetting: float | None


class StepReport(TypedDict):
    step: int
    domain: str
    time: str
    device: str
    mean: float | None
    bwt: float | None
    forgetting: float | None


class Report(TypedDict):
    task: str
    strategy: str
    remark: str  # how to read this strategy's forgetting
    domains: list[DomainReport]
    steps: list[StepReport]


class AddResult(Report):
    domain: str
    device: str


class MappedFile(TypedDict):
    file: str
    domain: str


class PredictResult(TypedDict):
    files: list[MappedFile]
    classes: dict[str, str]  # by pixel value
    colours: dict[str, str]
    device: str


class EvaluateResult(Scores):
    domain: str
    device: str


class WarmResult(TypedDict):
    device: str | None
