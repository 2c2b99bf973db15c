"""A comparison's figures, as SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..evaluation.drawing import DASHES, drawing, svg_of, with_legend
from ..results import Compared, Ordering, Spread
from ..tables import metric
from .glimpses import Point

PANEL_INCHES, COLUMNS = (3.6, 2.8), 3
MAX_CLASSES_IN_SHARES = 20


def draw_all(task: str, order: Ordering, points: Mapping[str, Sequence[Point]]) -> dict[str, bytes]:
    """By file name. `points` has each run's t-SNE."""
    with drawing():
        figures = {"curves": _curves(task, order), "cost": _cost(order)}
        if 0 < len(set().union(*order["shares"])) <= MAX_CLASSES_IN_SHARES:
            figures["shares"] = _shares(order)
        if points := {run: own for run, own in points.items() if own}:
            figures["tsne-domains"] = _scatter(points, lambda point: point.domain)
            figures["tsne-classes"] = _scatter(points, lambda point: point.label.casefold())
        return {f"{name}.svg": svg_of(figure) for name, figure in figures.items()}


def _panels(titles: Sequence[str]) -> tuple[Figure, list[Any]]:
    columns, rows = min(COLUMNS, len(titles)), math.ceil(len(titles) / COLUMNS)
    size = (PANEL_INCHES[0] * columns + 2, PANEL_INCHES[1] * rows + 0.6)
    figure = Figure(size, layout="constrained")
    panels = [
        figure.add_subplot(rows, columns, n + 1, title=title) for n, title in enumerate(titles)
    ]
    return figure, panels


def _against_steps(
    order: Ordering, lines: Mapping[str, Callable[[Compared], Sequence[Spread]]], factor: float
) -> Figure:
    """A panel for each of `lines`, whose values end at the last step."""
    figure, panels = _panels(list(lines))
    entries, last = {}, len(order["steps"])
    for panel, line_of in zip(panels, lines.values(), strict=True):
        for index, run in enumerate(order["runs"]):
            values = [[value["mean"], value["deviation"]] for value in line_of(run)]
            means, deviations = factor * np.array(values, dtype=float).T
            entries[run["name"]] = panel.errorbar(
                range(last - len(means) + 1, last + 1),
                means,
                deviations,
                color=f"C{index % 10}",
                linestyle=DASHES[index // 10 % len(DASHES)],
                marker=".",
            )[0]
        panel.set(xlabel="Step", xlim=(0.7, last + 0.3))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return with_legend(figure, entries)


def _curves(task: str, order: Ordering) -> Figure:
    def history(step: int) -> Callable[[Compared], Sequence[Spread]]:
        return lambda run: [row[step] for row in run["scores"][step:]]

    lines = {f"{index + 1}. {name}": history(index) for index, name in enumerate(order["steps"])}
    lines["Mean so far (AT)"] = lambda run: run["mean"]
    figure = _against_steps(order, lines, 100)
    for panel in figure.axes:  # on one scale, so that a small change looks small
        panel.set_ylim(0, 102)
    figure.supylabel(f"{metric(task)} (%)")
    return figure


def _cost(order: Ordering) -> Figure:
    def exact(values: Sequence[int], unit: float) -> list[Spread]:
        return [Spread(mean=value / unit, deviation=None) for value in values]

    lines: dict[str, Callable[[Compared], Sequence[Spread]]] = {
        "Parameters (millions)": lambda run: exact(run["parameters"], 1e6),
        "GFLOPs for a tile or scene": lambda run: exact(run["flops"], 1e9),
        "Training (seconds)": lambda run: run["seconds"],
    }
    return _against_steps(order, lines, 1)


def _shares(order: Ordering) -> Figure:
    figure, (panel,) = _panels(["Classes among the test labels (%)"])
    entries, left = {}, np.zeros(len(order["steps"]))
    for index, name in enumerate(dict.fromkeys(name for own in order["shares"] for name in own)):
        widths = [100 * own.get(name, 0) for own in order["shares"]]
        entries[name] = panel.barh(order["steps"], widths, left=left, color=_colour(index))
        left += widths
    panel.invert_yaxis()
    return with_legend(figure, entries)


def _scatter(points: Mapping[str, Sequence[Point]], group_of: Callable[[Point], str]) -> Figure:
    figure, panels = _panels(list(points))
    groups = dict.fromkeys(group_of(point) for own in points.values() for point in own)
    entries = {}
    for panel, own in zip(panels, points.values(), strict=True):
        for index, group in enumerate(groups):
            x, y = np.reshape([(p.x, p.y) for p in own if group_of(p) == group], (-1, 2)).T
            entries[group] = panel.scatter(x, y, s=8, color=_colour(index), linewidths=0)
        panel.set(xticks=[], yticks=[])
    return with_legend(figure, entries)


def _colour(index: int) -> Any:
    """Ten strong hues, then their pale versions."""
    return matplotlib.colormaps["tab20"](2 * index % 20 + index // 10 % 2)
