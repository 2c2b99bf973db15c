"""What the verbs return. The API, `--json` and the worker give these same dictionaries.

Scores are fractions, and None where they are undefined.
Standard library only: the plugin imports this.
"""

from __future__ import annotations

from typing import Any, TypedDict

Event = dict[str, Any]


class Intervals(TypedDict, total=False):
    """Each is the low and high end of 95%, if there were enough groups to resample."""

    score: list[float]
    oa: list[float]
    iou: list[float]
    precision: list[float]
    recall: list[float]


class ClassScore(TypedDict):
    name: str
    code: int
    colour: str
    iou: float | None
    precision: float | None
    recall: float | None
    labels: int  # the pixels or scenes behind these scores
    out_of_fold: bool
    intervals: Intervals


class TargetScore(TypedDict):
    """Of a domain with one class against a background, on the labels that were scored."""

    name: str
    mapped_area: float
    true_area: float
    in_metres: bool  # whether the areas are in m², rather than in pixels


class Scores(TypedDict):
    score: float | None  # mIoU for segmentation, overall accuracy for scenes
    miou: float | None
    oa: float | None
    kappa: float | None
    intervals: Intervals
    classes: list[ClassScore]
    target: TargetScore | None
    # A row for each true class and a column for each given one; for scenes, a last column
    # counts the classes of other domains.
    confusion: list[list[int]]


class ContributionReport(TypedDict):
    id: str
    images: int
    labels: int  # pixels or scenes trained on
    seed: int
    settings: dict[str, float]  # that were chosen for it


class DomainReport(Scores):
    name: str
    bands: int
    resolution: float | None  # metres a pixel, at which it works
    native_resolution: float | None  # that of its first imagery
    contributions: list[ContributionReport]
    borrowed_from: list[str]
    basis: str  # what the score rests on, for people
    history: list[float | None]  # the score after each step
    automatic: list[float | None]  # the same, with the domain chosen automatically
    forgetting: float | None


class StepReport(TypedDict):
    step: int
    action: str
    domain: str
    time: str
    device: str
    before: float | None  # on the step's new hold-out, over classes known before it
    mean: float | None  # AT
    bwt: float | None
    forgetting: float | None  # ATF


class ClassLabel(TypedDict):
    domain: str
    name: str


class Overall(TypedDict):
    """All domains' classes in one matrix, for scenes."""

    classes: list[ClassLabel]
    confusion: list[list[int]]
    oa: float | None
    kappa: float | None


class Report(TypedDict):
    task: str
    strategy: str
    remark: str  # how to read this strategy's forgetting
    preset: str | None
    settings: dict[str, Any]
    trains: bool  # whether the strategy trains a network, which takes minutes or more
    backbone: str
    backbone_size: str
    can_preview: bool
    can_explain: bool
    can_extend: bool
    can_undo: bool
    can_remove: bool
    domains: list[DomainReport]
    steps: list[StepReport]
    overall: Overall | None


class Disagreement(TypedDict):
    feature: int  # its id in the file
    image: int  # its position among the images given, from 0
    file: str
    label: str
    mapped: str
    share: float  # of its pixels that are mapped so
    bounds: list[float]  # in the image's CRS


class Review(TypedDict):
    domain: str
    review: list[Disagreement]  # the clearest first
    files: list[str]
    device: str


class AddResult(Report):
    domain: str
    review: list[Disagreement]  # of labels on new imagery, with the domain as it was
    device: str | None


class _Doubts(TypedDict, total=False):
    close_call: str  # another domain that fits nearly as well
    unfamiliar: bool  # the imagery resembles no domain


class ClassArea(TypedDict):
    code: int
    name: str
    area: float


class _Companions(TypedDict, total=False):
    confidence: str
    polygons: str
    scores: str
    areas: list[ClassArea]
    areas_by_score: list[float]  # of each score from 0 to 100
    masked_area: float
    in_metres: bool  # whether the areas are in m², rather than in the image's own units
    accuracy: str  # where it was not measured


class MappedFile(_Doubts, _Companions):
    file: str
    domain: str | None  # None for scene labels from several


class _Legend(TypedDict, total=False):
    classes: dict[str, str]  # by pixel value, when one domain served


class PredictResult(_Legend):
    files: list[MappedFile]
    legends: dict[str, list[LegendEntry]]  # for each domain that served
    device: str


class LegendEntry(TypedDict):
    code: int
    name: str
    colour: str


class EvaluateResult(Scores):
    task: str
    domain: str
    device: str


class DescribedImage(TypedDict):
    path: str  # it names this image alone
    name: str
    bands: list[str | None]
    files: list[str]
    true_colour: list[int]  # among its bands, from 0
    mask: str | None
    scale: float
    offset: float
    crs: str | None
    width: int
    height: int
    metres: float | None


class Description(TypedDict):
    images: list[DescribedImage]


class Written(TypedDict):
    files: list[str]


class Estimate(TypedDict):
    seconds: float | None  # None for a strategy that needs no training
    preset: str | None
    device: str | None


class Forecast(TypedDict):
    seconds: float | None  # None for a job that takes only moments
    pixels: int
    max_bytes: int
    device: str | None


class Place(TypedDict):
    image: int  # its position among the images given, from 0
    file: str
    bounds: list[float]  # in that image's CRS
    label: str  # the best guess
    runner_up: str


class Suggestions(TypedDict):
    places: list[Place]  # the most useful first
    device: str


class Explanation(Written):
    domain: str
    label: str  # the class that the heat map is for
    device: str


class StrategyInfo(TypedDict):
    name: str
    summary: str
    trains: bool
    previews: bool
    usually_compared: bool
    keeps_images: bool  # by default; see the setting "replay"
    settings: dict[str, dict[str, Any]]  # by preset


class Catalogue(TypedDict):
    strategies: dict[str, list[StrategyInfo]]  # by task; the default comes first


class Spread(TypedDict):
    mean: float | None
    deviation: float | None  # over the seeds, if there are several


class Compared(TypedDict):
    """One strategy with its settings, on one order of the domains. Lists go by step."""

    name: str
    strategy: str
    settings: dict[str, Any]
    scores: list[list[Spread]]  # after each step, of each step so far
    mean: list[Spread]  # AT
    forgetting: list[Spread]  # ATF
    pooled: list[Spread]  # overall accuracy on all test labels so far
    bwt: Spread
    delta_m: Spread
    class_scores: list[dict[str, Spread]]  # IoU, or accuracy for scenes, after the last step
    parameters: list[int]
    flops: list[int]  # to classify one tile or scene of the newest domain
    seconds: list[Spread]


class Ordering(TypedDict):
    steps: list[str]
    shares: list[dict[str, float]]  # of each class among a step's test labels
    runs: list[Compared]


class Comparison(Written):
    task: str
    preset: str
    device: str
    seeds: list[int]
    orders: list[Ordering]


class WarmResult(TypedDict):
    device: str | None
