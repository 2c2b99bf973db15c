"""A comparison as tables and sentences, for the terminal, the HTML page and the dock.

Standard library only: the plugin imports this.
"""

from __future__ import annotations

from .language import tr
from .results import Compared, Comparison, Ordering, Spread
from .tables import Table, duration, metric, percent


def legend() -> str:
    return tr(
        "AT: the mean score after the last step. BWT: how far earlier scores have fallen since "
        "they were learnt; ATF: since their best. Δm: the mean gain over single-task, in percent "
        "of its scores."
    )


def spread(value: Spread) -> str:
    deviation = "" if value["deviation"] is None else f" ± {percent(value['deviation'])}"
    return percent(value["mean"]) + deviation


def conditions(result: Comparison) -> str:
    preset, device, seeds = result["preset"], result["device"], len(result["seeds"])
    if seeds > 1:
        return tr(
            "Preset {preset}, on {device}. Mean ± deviation over {seeds} seeds.",
            preset=preset,
            device=device,
            seeds=seeds,
        )
    return tr("Preset {preset}, on {device}. One seed.", preset=preset, device=device)


def main_table(task: str, order: Ordering) -> Table:
    relative = any(run["delta_m"]["mean"] is not None for run in order["runs"])
    rows = [
        [
            run["name"],
            *map(spread, [run["mean"][-1], run["bwt"], run["forgetting"][-1]]),
            *[spread(run["delta_m"])] * relative,
            *map(spread, run["scores"][-1]),
            duration(sum(seconds["mean"] or 0 for seconds in run["seconds"])),
        ]
        for run in order["runs"]
    ]
    merits = [tr("AT"), tr("BWT"), tr("ATF"), *[tr("Δm")] * relative]
    header = [tr("Strategy"), *merits, *order["steps"], tr("Training")]
    return Table(tr("Score ({metric}, %) after the last step", metric=metric(task)), header, rows)


def matrix_table(task: str, order: Ordering, run: Compared) -> Table:
    steps = order["steps"]
    rows = [
        [
            tr("After {step}", step=name),
            *map(spread, run["scores"][index]),
            *[""] * (len(steps) - index - 1),
            *map(spread, (run["mean"][index], run["forgetting"][index], run["pooled"][index])),
        ]
        for index, name in enumerate(steps)
    ]
    title = tr("{run} ({metric}, %)", run=run["name"], metric=metric(task))
    return Table(title, ["", *steps, tr("AT"), tr("ATF"), tr("OA so far")], rows)


def class_table(task: str, order: Ordering, step: int) -> Table:
    nothing = Spread(mean=None, deviation=None)
    rows = [
        [
            name,
            percent(share),
            *(spread(r["class_scores"][step].get(name, nothing)) for r in order["runs"]),
        ]
        for name, share in order["shares"][step].items()
    ]
    if task == "scene":
        title = tr("{step}: accuracy (%) at the end", step=order["steps"][step])
    else:
        title = tr("{step}: IoU (%) at the end", step=order["steps"][step])
    return Table(title, [tr("Class"), tr("Share"), *(run["name"] for run in order["runs"])], rows)
