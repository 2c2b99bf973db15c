"""A comparison as tables and sentences, for the terminal, the HTML page and the dock.

Standard library only: the plugin imports this.
"""

from __future__ import annotations

from .results import Compared, Comparison, Ordering, Spread
from .tables import Table, duration, metric, percent

LEGEND = (
    "AT: the mean score after the last step. BWT: how far earlier scores have fallen since they "
    "were learnt; ATF: since their best. Δm: the mean gain over single-task, in percent of its "
    "scores."
)


def spread(value: Spread) -> str:
    deviation = "" if value["deviation"] is None else f" ± {percent(value['deviation'])}"
    return percent(value["mean"]) + deviation


def conditions(result: Comparison) -> str:
    seeds = len(result["seeds"])
    repeats = f"Mean ± deviation over {seeds} seeds" if seeds > 1 else "One seed"
    return f"Preset {result['preset']}, on {result['device']}. {repeats}."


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
    header = ["Strategy", "AT", "BWT", "ATF", *["Δm"] * relative, *order["steps"], "Training"]
    return Table(f"Score ({metric(task)}, %) after the last step", header, rows)


def matrix_table(task: str, order: Ordering, run: Compared) -> Table:
    steps = order["steps"]
    rows = [
        [
            f"After {name}",
            *map(spread, run["scores"][index]),
            *[""] * (len(steps) - index - 1),
            *map(spread, (run["mean"][index], run["forgetting"][index], run["pooled"][index])),
        ]
        for index, name in enumerate(steps)
    ]
    return Table(f"{run['name']} ({metric(task)}, %)", ["", *steps, "AT", "ATF", "OA so far"], rows)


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
    title = f"{order['steps'][step]}: {'accuracy' if task == 'scene' else 'IoU'} (%) at the end"
    return Table(title, ["Class", "Share", *(run["name"] for run in order["runs"])], rows)
