"""What all figures share: matplotlib's settings, a legend, and SVG."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Names from users are text, not formulas, and the browser finds a font for any script.
STYLE = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9, "svg.hashsalt": "0"}
DASHES = ("-", "--", ":", "-.")


@contextmanager
def drawing() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        yield


def with_legend(figure: Figure, entries: Mapping[str, Any]) -> Figure:
    # A leading space, since a label that begins with "_" would be left out.
    labels = [f" {name}" for name in entries]
    figure.legend(entries.values(), labels, loc="outside right upper", frameon=False)
    return figure


def svg_of(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()
