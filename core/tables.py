"""Results as tables and sentences for people, for the terminal, the HTML page and the dock.

Standard library only: the plugin imports this.
"""

from __future__ import annotations

from typing import NamedTuple

from .results import (
    DomainReport,
    Estimate,
    Event,
    Overall,
    Report,
    Scores,
    StepReport,
    StrategyInfo,
)

NOT_AVAILABLE = "n/a"
OUT_OF_FOLD = "*"
DONE = {"add": "added", "extend": "extended", "retrain": "retrained", "remove": "removed"}
KEEPS_IMAGES = "It keeps its training images in the model, to replay them; exports leave them out."
CANNOT_EXTEND = (
    "This model's strategy keeps no earlier labels, so an extension would wipe out what they "
    "taught. Add a new domain, or undo the step and add it with all its labels."
)
NOTICEABLE = 0.0005  # what rounds to 0.1 points


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def percent(fraction: float | None) -> str:
    # Adding 0.0 turns a rounded -0.0 into 0.0.
    return NOT_AVAILABLE if fraction is None else f"{round(100 * fraction, 1) + 0.0:.1f}"


def progress_line(event: Event) -> str:
    line = event["stage"] + (f" on {event['device']}" if event["device"] else "")
    seconds = event["seconds_left"]
    return line if seconds is None else f"{line}, about {duration(seconds)} left"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def expected_time(estimate: Estimate) -> str:
    if estimate["seconds"] is None:
        return "There is no network to train."
    return (
        f"Training will take about {duration(estimate['seconds'])} on {estimate['device']}, with "
        f"the preset {estimate['preset']}."
    )


def strategy_summary(strategy: StrategyInfo) -> str:
    return strategy["summary"] + (f" {KEEPS_IMAGES}" if strategy["keeps_images"] else "")


def metric(task: str) -> str:
    return "accuracy" if task == "scene" else "mIoU"


def marked_score(scores: Scores) -> str:
    folded = any(score["out_of_fold"] for score in scores["classes"])
    return percent(scores["score"]) + (OUT_OF_FOLD if folded else "")


def _kappa(value: float | None) -> str:
    return NOT_AVAILABLE if value is None else f"{value:.2f}"


def summary(scores: Scores, task: str) -> str:
    accuracy = "" if task == "scene" else f", overall accuracy {percent(scores['oa'])}"
    return (
        f"Score ({metric(task)}) {marked_score(scores)}{accuracy}, kappa {_kappa(scores['kappa'])}."
    )


def overall_summary(overall: Overall) -> str:
    return (
        f"All {len(overall['classes'])} classes together: overall accuracy (OA) "
        f"{percent(overall['oa'])}, kappa {_kappa(overall['kappa'])}."
    )


def step_title(step: StepReport) -> str:
    return f"{step['domain']} {DONE[step['action']]}"


def verdict(report: Report) -> str:
    """What the model has forgotten, in plain words."""
    losses = [
        (d["forgetting"], d["name"]) for d in report["domains"] if d["forgetting"] is not None
    ]
    if not losses:
        return "Add another domain to see whether the model forgets."
    loss, name = max(losses)
    if loss < NOTICEABLE:
        return "Nothing forgotten: no domain scores below its best on the same labels."
    return (
        f"Earlier domains have lost {percent(report['steps'][-1]['forgetting'])} points on "
        f"average since their best; '{name}' lost most, {percent(loss)}."
    )


def domain_table(report: Report) -> Table:
    rows = [
        [
            d["name"],
            *(str(n) for n in (d["bands"], len(d["classes"]), len(d["contributions"]))),
            marked_score(d),
        ]
        for d in report["domains"]
    ]
    return Table("Domains", ["Domain", "Bands", "Classes", "Parts", "Score"], rows)


def step_table(report: Report) -> Table:
    """A row for each domain and a column for each step."""
    steps, domains = report["steps"], report["domains"]
    rows = [(d["name"], [*d["history"], d["forgetting"]]) for d in domains]
    rows += [
        (f"{d['name']}, automatic", [*d["automatic"], None])
        for d in domains
        if differs_if_automatic(d)
    ]
    rows.append(("Mean (AT)", [*(step["mean"] for step in steps), None]))
    if report["task"] == "scene":
        rows.append(("Forgotten (ATF)", [*(step["forgetting"] for step in steps), None]))
    else:
        rows.append(("Mean drop (BWT)", [*(step["bwt"] for step in steps), None]))
    if any(step["before"] is not None for step in steps):
        rows.append(("Before learning", [*(step["before"] for step in steps), None]))
    return Table(
        f"Score ({metric(report['task'])}, %) after each step",
        ["Domain", *(str(step["step"]) for step in steps), "Forgotten"],
        [[name, *map(_blank_or_percent, scores)] for name, scores in rows],
    )


def differs_if_automatic(domain: DomainReport) -> bool:
    return any(a not in (None, domain["history"][i]) for i, a in enumerate(domain["automatic"]))


def class_table(scores: Scores, task: str) -> Table:
    rows = [
        [
            score["name"],
            percent(score["iou"]) + (OUT_OF_FOLD if score["out_of_fold"] else ""),
            percent(score["precision"]),
            percent(score["recall"]),
            f"{score['labels']:,}",
        ]
        for score in scores["classes"]
    ]
    return Table("Classes (%)", ["Class", "IoU", "Precision", "Recall", unit(task).title()], rows)


def unit(task: str) -> str:
    return "scenes" if task == "scene" else "pixels"


def confusion_table(scores: Scores) -> Table:
    names, matrix = [score["name"] for score in scores["classes"]], scores["confusion"]
    rows = [[name, *(f"{count:,}" for count in matrix[index])] for index, name in enumerate(names)]
    header = ["", *names, "other domain"][: len(rows[0])]
    return Table("Labelled as (rows) and classified as (columns)", header, rows)


def _blank_or_percent(fraction: float | None) -> str:
    return "" if fraction is None else percent(fraction)
