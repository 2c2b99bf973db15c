"""Tables as CSV files."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..results import Report

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
DOMAIN_SCORES, CLASS_SCORES = ("score", "oa"), ("iou", "precision", "recall")


def csv_of(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(_as_text, row) for row in rows)])
    return text.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def sheets_of(report: Report) -> dict[str, bytes]:
    """By file name. Scores are fractions, and blank where undefined."""
    domains = report["domains"]
    sheets = {
        "domains.csv": csv_of(
            ["domain", "bands", "metres", "kappa", "forgetting", *_headings(DOMAIN_SCORES)],
            (
                [
                    d["name"],
                    d["bands"],
                    d["resolution"],
                    d["kappa"],
                    d["forgetting"],
                    *_with_ends(d, DOMAIN_SCORES),
                ]
                for d in domains
            ),
        ),
        "steps.csv": csv_of(
            ["step", "action", "changed", "time", "domain", "score", "automatic"],
            (
                [
                    s["step"],
                    s["action"],
                    s["domain"],
                    s["time"],
                    d["name"],
                    score,
                    d["automatic"][at],
                ]
                for at, s in enumerate(report["steps"])
                for d in domains
                if (score := d["history"][at]) is not None
            ),
        ),
        "classes.csv": csv_of(
            ["domain", "class", "code", "labels", "out_of_fold", *_headings(CLASS_SCORES)],
            (
                [
                    d["name"],
                    c["name"],
                    c["code"],
                    c["labels"],
                    c["out_of_fold"],
                    *_with_ends(c, CLASS_SCORES),
                ]
                for d in domains
                for c in d["classes"]
            ),
        ),
        "confusion.csv": csv_of(
            ["domain", "label", "mapped", "count"],
            (
                [d["name"], truth["name"], given, count]
                for d in domains
                for truth, counts in zip(d["classes"], d["confusion"], strict=True)
                for given, count in zip(
                    [*(c["name"] for c in d["classes"]), None], counts, strict=False
                )
            ),
        ),
    }
    # With a byte-order mark, without which Excel misreads accents.
    return {name: text.encode("utf-8-sig") for name, text in sheets.items()}


def _headings(names: Sequence[str]) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def _with_ends(scores: Mapping[str, Any], names: Sequence[str]) -> list[float | None]:
    return [v for name in names for v in (scores[name], *scores["intervals"].get(name, [None] * 2))]
