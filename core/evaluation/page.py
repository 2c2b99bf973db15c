"""A report as one self-contained HTML page."""

from collections.abc import Iterable
from html import escape

from ..results import Report
from ..tables import Table, class_table, confusion_table, domain_table, step_table, verdict

STYLE = """
:root { color-scheme: light dark; font-family: system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1.5rem 0; font-variant-numeric: tabular-nums }
caption { font-weight: 600; text-align: left; white-space: nowrap }
th, td { padding: .25rem .75rem; border-bottom: 1px solid #8886; text-align: right }
th:first-child, td:first-child { text-align: left }
body > img { max-width: 100% }
.wide { overflow-x: auto }
"""


def report_page(report: Report, title: str) -> str:
    parts = [
        tag("p", f"{verdict(report)} {report['remark']}"),
        table(domain_table(report)),
        table(step_table(report)),
    ]
    for domain in report["domains"]:
        parts += [tag("h2", domain["name"]), tag("p", domain["basis"])]
        parts += [table(class_table(domain, report["task"])), table(confusion_table(domain))]
    return document(title, parts)


def document(title: str, parts: Iterable[str]) -> str:
    head = f'<!doctype html><html lang="en"><meta charset="utf-8">{tag("title", title)}'
    return "\n".join([head, f"<style>{STYLE}</style>", tag("h1", title), *parts, "</html>\n"])


def tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def table(content: Table) -> str:
    rows = [[tag("th", cell) for cell in content.header]]
    rows += [[tag("td", cell) for cell in row] for row in content.rows]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div class="wide"><table>{tag("caption", content.title)}{body}</table></div>'
