"""Results as tables and sentences for people, for the terminal, the HTML page and the dock.

Standard library only: the plugin imports this.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from .language import tr
from .results import (
    DescribedImage,
    Disagreement,
    DomainReport,
    Estimate,
    Event,
    Forecast,
    MappedFile,
    Overall,
    Place,
    Report,
    Scores,
    StepReport,
    StrategyInfo,
)

NOT_AVAILABLE = tr("n/a")
OUT_OF_FOLD = "*"
KEEPS_IMAGES = tr(
    "It keeps its training images in the model, to replay them; exports leave them out."
)
CANNOT_EXTEND = tr(
    "This model's strategy keeps no earlier labels, so an extension would wipe out what they "
    "taught. Add a new domain, or undo the step and add it with all its labels."
)
NOTICEABLE = 0.0005  # what rounds to 0.1 points
AREA_UNITS = ((1e6, "km²"), (1e4, "ha"), (1, "m²"))


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def percent(fraction: float | None) -> str:
    # Adding 0.0 turns a rounded -0.0 into 0.0.
    return NOT_AVAILABLE if fraction is None else f"{round(100 * fraction, 1) + 0.0:.1f}"


def interval(scores: Mapping[str, Any], name: str) -> str:
    """To follow a score; empty if it has none."""
    ends = scores["intervals"].get(name)
    return tr(" ({low} to {high})", low=percent(ends[0]), high=percent(ends[1])) if ends else ""


def progress_line(event: Event) -> str:
    line, seconds = event["stage"], event["seconds_left"]
    if event["device"]:
        line = tr("{stage} on {device}", stage=line, device=event["device"])
    return (
        line
        if seconds is None
        else tr("{job}, about {time} left", job=line, time=duration(seconds))
    )


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def file_size(size: float) -> str:
    return f"{max(1, round(size / 1e6))} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"


def area_text(area: float, in_metres: bool, usual: float | None = None) -> str:
    """In the unit that suits `usual`, so that a column of areas has one."""
    if not in_metres:
        return f"{area:,.0f}"
    size, unit = next(own for own in AREA_UNITS if (usual or area) >= own[0] or own[0] == 1)
    return f"{area / size:,.{2 if area < 100 * size else 0}f} {unit}"


def megapixels(pixels: int) -> str:
    return tr("{count} million pixels", count=f"{max(0.1, pixels / 1e6):,.1f}")


def expected_time(estimate: Estimate) -> str:
    if estimate["seconds"] is None:
        return tr("There is no network to train.")
    return tr(
        "Training will take about {time} on {device}, with the preset {preset}.",
        time=duration(estimate["seconds"]),
        device=estimate["device"],
        preset=estimate["preset"],
    )


def expected_mapping(forecast: Forecast) -> str:
    amounts = {"pixels": megapixels(forecast["pixels"]), "size": file_size(forecast["max_bytes"])}
    if forecast["seconds"] is None:
        return tr("Mapping {pixels} will take moments, and write at most {size}.", **amounts)
    return tr(
        "Mapping {pixels} will take about {time} on {device}, and write at most {size}.",
        time=duration(forecast["seconds"]),
        device=forecast["device"],
        **amounts,
    )


def strategy_summary(strategy: StrategyInfo) -> str:
    return strategy["summary"] + (f" {KEEPS_IMAGES}" if strategy["keeps_images"] else "")


def metric(task: str) -> str:
    return tr("accuracy") if task == "scene" else "mIoU"


def marked_score(scores: Scores) -> str:
    folded = any(score["out_of_fold"] for score in scores["classes"])
    return percent(scores["score"]) + (OUT_OF_FOLD if folded else "")


def _kappa(value: float | None) -> str:
    return NOT_AVAILABLE if value is None else f"{value:.2f}"


def target_headline(scores: Scores) -> str:
    """Empty for a domain that is not of one target."""
    target = scores["target"]
    if target is None or not target["true_area"]:
        return ""
    own = next(score for score in scores["classes"] if score["name"] == target["name"])
    return tr(
        "{name}: precision {precision}, recall {recall}; mapped area {mapped} against a true "
        "{true} ({gap}).",
        name=target["name"],
        precision=percent(own["precision"]),
        recall=percent(own["recall"]),
        mapped=area_text(target["mapped_area"], target["in_metres"]),
        true=area_text(target["true_area"], target["in_metres"]),
        gap=f"{target['mapped_area'] / target['true_area'] - 1:+.1%}",
    )


def working_resolution(domain: DomainReport) -> str:
    """Empty without a CRS."""
    metres, native = domain["resolution"], domain["native_resolution"]
    if not (metres and native):
        return ""
    if abs(metres / native - 1) < 0.01:
        return tr("It works at the imagery's own {metres} m a pixel.", metres=f"{metres:.3g}")
    return tr(
        "It works at {metres} m a pixel; the imagery has {own} m.",
        metres=f"{metres:.3g}",
        own=f"{native:.3g}",
    )


def summary(scores: Scores, task: str) -> str:
    return f"{target_headline(scores)} {_overall(scores, task)}".strip()


def _overall(scores: Scores, task: str) -> str:
    figures = {
        "metric": metric(task),
        "score": marked_score(scores) + interval(scores, "score"),
        "accuracy": percent(scores["oa"]) + interval(scores, "oa"),
        "kappa": _kappa(scores["kappa"]),
    }
    if task == "scene":
        return tr("Score ({metric}) {score}, kappa {kappa}.", **figures)
    return tr("Score ({metric}) {score}, overall accuracy {accuracy}, kappa {kappa}.", **figures)


def overall_summary(overall: Overall) -> str:
    return tr(
        "All {count} classes together: overall accuracy (OA) {accuracy}, kappa {kappa}.",
        count=len(overall["classes"]),
        accuracy=percent(overall["oa"]),
        kappa=_kappa(overall["kappa"]),
    )


def step_title(step: StepReport) -> str:
    titles = {
        "add": tr("{domain} added"),
        "extend": tr("{domain} extended"),
        "retrain": tr("{domain} retrained"),
        "remove": tr("{domain} removed"),
    }
    return titles[step["action"]].format(domain=step["domain"])


def verdict(report: Report) -> str:
    """What the model has forgotten, in plain words."""
    losses = [
        (d["forgetting"], d["name"]) for d in report["domains"] if d["forgetting"] is not None
    ]
    if not losses:
        return tr("Add another domain to see whether the model forgets.")
    loss, name = max(losses)
    if loss < NOTICEABLE:
        return tr("Nothing forgotten: no domain scores below its best on the same labels.")
    return tr(
        "Earlier domains have lost {mean} points on average since their best; '{domain}' lost "
        "most, {most}.",
        mean=percent(report["steps"][-1]["forgetting"]),
        domain=name,
        most=percent(loss),
    )


def domain_table(report: Report, intervals: bool = False) -> Table:
    rows = [
        [
            d["name"],
            *(str(n) for n in (d["bands"], len(d["classes"]), len(d["contributions"]))),
            marked_score(d) + interval(d, "score") * intervals,
        ]
        for d in report["domains"]
    ]
    header = [tr("Domain"), tr("Bands"), tr("Classes"), tr("Parts"), tr("Score")]
    return Table(tr("Domains"), header, rows)


def step_table(report: Report) -> Table:
    """A row for each domain and a column for each step."""
    steps, domains = report["steps"], report["domains"]
    rows = [(d["name"], [*d["history"], d["forgetting"]]) for d in domains]
    rows += [
        (tr("{domain}, automatic", domain=d["name"]), [*d["automatic"], None])
        for d in domains
        if differs_if_automatic(d)
    ]
    rows.append((tr("Mean (AT)"), [*(step["mean"] for step in steps), None]))
    if report["task"] == "scene":
        rows.append((tr("Forgotten (ATF)"), [*(step["forgetting"] for step in steps), None]))
    else:
        rows.append((tr("Mean drop (BWT)"), [*(step["bwt"] for step in steps), None]))
    if any(step["before"] is not None for step in steps):
        rows.append((tr("Before learning"), [*(step["before"] for step in steps), None]))
    return Table(
        tr("Score ({metric}, %) after each step", metric=metric(report["task"])),
        [tr("Domain"), *(str(step["step"]) for step in steps), tr("Forgotten")],
        [[name, *map(_blank_or_percent, scores)] for name, scores in rows],
    )


def differs_if_automatic(domain: DomainReport) -> bool:
    return any(a not in (None, domain["history"][i]) for i, a in enumerate(domain["automatic"]))


def class_table(scores: Scores, task: str, intervals: bool = False) -> Table:
    rows = [
        [
            score["name"],
            percent(score["iou"])
            + OUT_OF_FOLD * score["out_of_fold"]
            + interval(score, "iou") * intervals,
            percent(score["precision"]) + interval(score, "precision") * intervals,
            percent(score["recall"]) + interval(score, "recall") * intervals,
            f"{score['labels']:,}",
        ]
        for score in scores["classes"]
    ]
    header = [tr("Class"), "IoU", tr("Precision"), tr("Recall"), unit(task).title()]
    return Table(tr("Classes (%)"), header, rows)


def unit(task: str) -> str:
    return tr("scenes") if task == "scene" else tr("pixels")


def confusion_table(scores: Scores) -> Table:
    names, matrix = [score["name"] for score in scores["classes"]], scores["confusion"]
    rows = [[name, *(f"{count:,}" for count in matrix[index])] for index, name in enumerate(names)]
    header = ["", *names, tr("other domain")][: len(rows[0])]
    return Table(tr("Labelled as (rows) and classified as (columns)"), header, rows)


def doubt(place: Place) -> str:
    return tr("{label} or {other}?", label=place["label"], other=place["runner_up"])


def place_table(places: Sequence[Place]) -> Table:
    rows = [
        [
            place["file"],
            *(f"{sum(place['bounds'][axis::2]) / 2:.9g}" for axis in (0, 1)),
            doubt(place),
        ]
        for place in places
    ]
    return Table(tr("Where to label next"), [tr("Image"), "X", "Y", ""], rows)


def area_table(file: MappedFile) -> Table:
    entries = [(own["name"], own["area"]) for own in file["areas"]]
    entries += [(tr("Masked"), file["masked_area"])] * bool(file["masked_area"])
    total = sum(area for _, area in entries) or 1
    rows = [
        [name, area_text(area, file["in_metres"], total / 10), percent(area / total)]
        for name, area in entries
    ]
    return Table(tr("Area by class"), [tr("Class"), tr("Area"), "%"], rows)


def disagreement(entry: Disagreement) -> str:
    return tr("{label}, mapped as {mapped}", label=entry["label"], mapped=entry["mapped"])


def review_table(entries: Sequence[Disagreement]) -> Table:
    rows = [
        [str(own["feature"]), own["label"], own["mapped"], percent(own["share"]), own["file"]]
        for own in entries
    ]
    header = [tr("Feature"), tr("Label"), tr("Mapped as"), "%", tr("Image")]
    return Table(tr("Labels to review"), header, rows)


def image_table(images: Sequence[DescribedImage]) -> Table:
    rows = [
        [
            own["name"],
            ", ".join(name or str(number) for number, name in enumerate(own["bands"], 1)),
            PurePath(own["mask"]).name if own["mask"] else tr("none"),
            f"{own['scale']:g}, {own['offset']:g}",
            f"{own['width']:,} x {own['height']:,}"
            + (f", {own['metres']:.3g} m" if own["metres"] else ""),
        ]
        for own in images
    ]
    header = [tr("Image"), tr("Bands"), tr("Mask"), tr("Scale, offset"), tr("Pixels")]
    return Table(tr("Imagery"), header, rows)


def _blank_or_percent(fraction: float | None) -> str:
    return "" if fraction is None else percent(fraction)
