"""A report as one self-contained HTML page."""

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
"""


def report_page(report: Report, title: str) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"{_tag('title', title)}<style>{STYLE}</style>",
        _tag("h1", title),
        _tag("p", f"{verdict(report)} {report['remark']}"),
        _table(domain_table(report)),
        _table(step_table(report)),
    ]
    for domain in report["domains"]:
        parts += [_tag("h2", domain["name"]), _tag("p", domain["basis"])]
        parts += [_table(class_table(domain, report["task"])), _table(confusion_table(domain))]
    return "\n".join([*parts, "</html>\n"])


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _table(table: Table) -> str:
    rows = [[_tag("th", cell) for cell in table.header]]
    rows += [[_tag("td", cell) for cell in row] for row in table.rows]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f"<table>{_tag('caption', table.title)}{body}</table>"
