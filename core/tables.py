"""Results as tables and sentences for people, for the terminal, the HTML page and the dock.

Standard library only: the plugin imports this.
"""

from __future__ import annotations

from typing import NamedTuple

from .results import Event, Report, Scores

NOT_AVAILABLE = "n/a"
OUT_OF_FOLD = "*"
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
    if seconds is None:
        return line
    left = f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"
    return f"{line}, about {left} left"


def marked_miou(scores: Scores) -> str:
    folded = any(score["out_of_fold"] for score in scores["classes"])
    return percent(scores["miou"]) + (OUT_OF_FOLD if folded else "")


def summary(scores: Scores) -> str:
    kappa = NOT_AVAILABLE if scores["kappa"] is None else f"{scores['kappa']:.2f}"
    return (
        f"Score (mIoU) {marked_miou(scores)}, overall accuracy {percent(scores['oa'])}, "
        f"kappa {kappa}."
    )


def verdict(report: Report) -> str:
    """What the model has forgotten, in plain words."""
    losses = [
        (d["forgetting"], d["name"]) for d in report["domains"] if d["forgetting"] is not None
    ]
    if not losses:
        return "Add another domain to see whether the model forgets this one."
    loss, name = max(losses)
    if loss < NOTICEABLE:
        return "Nothing forgotten: no domain scores below its best."
    return (
        f"Earlier domains have lost {percent(report['steps'][-1]['forgetting'])} points on "
        f"average since their best; '{name}' lost most, {percent(loss)}."
    )


def domain_table(report: Report) -> Table:
    rows = [
        [d["name"], str(d["bands"]), str(len(d["classes"])), marked_miou(d)]
        for d in report["domains"]
    ]
    return Table("Domains", ["Domain", "Bands", "Classes", "Score"], rows)


def step_table(report: Report) -> Table:
    """A row for each domain and a column for each step."""
    steps = report["steps"]
    rows = [
        [domain["name"], *map(_blank_or_percent, [*domain["history"], domain["forgetting"]])]
        for domain in report["domains"]
    ]
    means = [step["mean"] for step in steps]
    rows.append(["Mean", *map(_blank_or_percent, [*means, steps[-1]["forgetting"]])])
    rows.append(["Mean drop (BWT)", *(_blank_or_percent(step["bwt"]) for step in steps), ""])
    header = ["Domain", *(str(step["step"]) for step in steps), "Forgotten"]
    return Table("Score (mIoU, %) after each step", header, rows)


def class_table(scores: Scores) -> Table:
    rows = [
        [
            score["name"],
            percent(score["iou"]) + (OUT_OF_FOLD if score["out_of_fold"] else ""),
            percent(score["precision"]),
            percent(score["recall"]),
            f"{score['pixels']:,}",
        ]
        for score in scores["classes"]
    ]
    return Table("Classes (%)", ["Class", "IoU", "Precision", "Recall", "Pixels"], rows)


def confusion_table(scores: Scores) -> Table:
    names = [score["name"] for score in scores["classes"]]
    rows = [
        [name, *(f"{count:,}" for count in scores["confusion"][index])]
        for index, name in enumerate(names)
    ]
    return Table("Pixels labelled as (rows) and mapped as (columns)", ["", *names], rows)


def _blank_or_percent(fraction: float | None) -> str:
    return "" if fraction is None else percent(fraction)
