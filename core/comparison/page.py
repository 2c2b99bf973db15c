"""A comparison as an HTML page, beside its figures."""

from collections.abc import Mapping, Sequence
from html import escape

from .. import compared
from ..evaluation.page import document, table, tag
from ..results import Comparison, Ordering
from .glimpses import Glimpses

PICTURE_SIDE = 128
PNG = "data:image/png;base64,"
CAPTIONS = {
    "curves": "Each step's test score after every later step",
    "cost": "Cost against the number of steps",
    "shares": "Class shares",
    "tsne-domains": "t-SNE of the last model's features on test examples, by domain",
    "tsne-classes": "The same by class",
}


def comparison_page(
    result: Comparison,
    title: str,
    figures: Sequence[Sequence[str]],
    glimpses: Sequence[Mapping[str, Glimpses]],
) -> str:
    """`figures` has each order's file names, and `glimpses` its runs' glimpses."""
    task, parts = result["task"], [tag("p", compared.conditions(result))]
    for order, files, seen in zip(result["orders"], figures, glimpses, strict=True):
        parts += [tag("h2", " → ".join(order["steps"])), table(compared.main_table(task, order))]
        parts.append(tag("p", compared.legend()))
        for file in files:
            caption = CAPTIONS[file.removesuffix(".svg").partition("-")[2]]
            parts += [tag("h3", caption), f'<img src="{file}" alt="{escape(caption)}">']
        parts += [tag("h3", "Predictions of the last models"), _side_by_side(seen)]
        parts += _details(task, order)
    return document(title, parts)


def _details(task: str, order: Ordering) -> list[str]:
    parts = [tag("h3", "Step by step")]
    parts += [table(compared.matrix_table(task, order, run)) for run in order["runs"]]
    parts.append(tag("h3", "Class by class"))
    return parts + [table(compared.class_table(task, order, j)) for j in range(len(order["steps"]))]


def _side_by_side(seen: Mapping[str, Glimpses]) -> str:
    first = next(iter(seen.values()))
    rows = [[tag("th", name) for name in ("", "Image", "Labels", *seen)]]
    for example, *given in zip(first.shown, *(own.shown for own in seen.values()), strict=False):
        cells = (example.image, example.truth, *(own.given for own in given))
        rows.append([tag("th", example.step), *map(_cell, cells)])
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    keys = (
        f'<span style="color: {escape(colour)}">■</span>&nbsp;{escape(name)}'
        for name, colour in first.colours.items()
    )
    return f'<div class="wide"><table>{body}</table></div><p>{" ".join(keys)}</p>'


def _cell(content: str) -> str:
    if not content.startswith(PNG):
        return tag("td", content)
    return f'<td><img src="{escape(content)}" width="{PICTURE_SIDE}" alt=""></td>'
