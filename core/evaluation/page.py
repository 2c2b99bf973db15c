"""The pieces of HTML pages. All text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

from ..colours import RIGHT, WRONG
from ..tables import Table

STYLE = """
:root { color-scheme: light dark; font-family: system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1.5rem 0; font-variant-numeric: tabular-nums }
caption { font-weight: 600; text-align: left; white-space: nowrap }
th, td { padding: .25rem .75rem; border-bottom: 1px solid #8886; text-align: right }
th:first-child, td:first-child { text-align: left }
body > img { max-width: 100% }
td { white-space: nowrap }
.wide { overflow-x: auto }
"""


def document(title: str, parts: Iterable[str]) -> str:
    head = f'<!doctype html><html lang="en"><meta charset="utf-8">{tag("title", title)}'
    return "\n".join([head, f"<style>{STYLE}</style>", tag("h1", title), *parts, "</html>\n"])


def tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def table(content: Table, shares: Sequence[Sequence[float]] = ()) -> str:
    """`shares` shade the cells of a confusion matrix."""
    rows = [[tag("th", cell) for cell in content.header]]
    rows += [[tag("td", cell) for cell in row] for row in content.rows]
    for row, own in enumerate(shares):
        for column, share in enumerate(own):
            shade = f"{RIGHT if row == column else WRONG}{round(170 * share**0.6):02x}"
            text = escape(content.rows[row][column + 1])
            rows[row + 1][column + 1] = f'<td style="background: {shade}">{text}</td>'
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div class="wide"><table>{tag("caption", content.title)}{body}</table></div>'
