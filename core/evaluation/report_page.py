"""A model's report as one self-contained HTML page."""

import base64
from html import escape

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .. import __version__, tables
from ..colours import LINES
from ..results import DomainReport, Report
from .drawing import DASHES, drawing, svg_of, with_legend
from .page import document, table, tag
from .sheets import sheets_of

INTERVALS = (
    "Brackets hold 95% intervals, from resampling the scored groups of labels. They show how much "
    "a score depends on which groups were scored. They say nothing of ground that is unlike the "
    "labels, and with few groups they are too narrow."
)


def report_page(report: Report, title: str) -> str:
    parts = [tag("p", f"{tables.verdict(report)} {report['remark']}")]
    parts += [table(tables.domain_table(report, intervals=True)), tag("p", INTERVALS)]
    if report["domains"]:
        chart = _address("image/svg+xml", _chart(report))
        parts += [tag("h2", "Forgetting"), f'<img src="{chart}" alt="Scores after each step">']
        parts += [table(tables.step_table(report)), table(_steps(report))]
    if report["overall"]:
        parts.append(tag("p", tables.overall_summary(report["overall"])))
    for domain in report["domains"]:
        parts += _domain(domain, report["task"])
    links = (
        f'<a download="{name}" href="{_address("text/csv", sheet)}">{name}</a>'
        for name, sheet in sheets_of(report).items()
    )
    parts += [tag("h2", "Settings"), table(_settings(report))]
    return document(title, [*parts, tag("h2", "Tables as CSV"), f"<p>{', '.join(links)}</p>"])


def _domain(domain: DomainReport, task: str) -> list[str]:
    counts = np.array(domain["confusion"])
    shares = counts / np.maximum(1, counts.sum(1, keepdims=True))
    swatches = (
        f'<span style="color: {escape(c["colour"])}">■</span>&nbsp;{escape(c["name"])}'
        for c in domain["classes"]
    )
    return [
        tag("h2", domain["name"]),
        tag("p", f"{tables.summary(domain, task)} {domain['basis']}"),
        f"<p>{' '.join(swatches)}</p>",
        table(tables.class_table(domain, task, intervals=True)),
        table(tables.confusion_table(domain), shares.tolist()),
    ]


def _steps(report: Report) -> tables.Table:
    rows = [
        [f"{step['step']}. {tables.step_title(step)}", step["time"], step["device"]]
        for step in report["steps"]
    ]
    return tables.Table("Steps", ["Step", "Time", "Device"], rows)


def _settings(report: Report) -> tables.Table:
    settings = {
        "Landlore": __version__,
        **{name: report.get(name) for name in ("task", "strategy", "preset", "backbone")},
        **report["settings"],
    }
    for domain in report["domains"]:
        if domain["resolution"]:
            settings[f"{domain['name']}: pixel"] = tables.working_resolution(domain)
        for number, part in enumerate(domain["contributions"], 1):
            used = {"images": part["images"], "labels": part["labels"], "seed": part["seed"]}
            pairs = [f"{name} {value:,}" for name, value in used.items()]
            pairs += [f"{name} {value:g}" for name, value in part["settings"].items()]
            settings[f"{domain['name']}: part {number}"] = ", ".join(pairs)
    rows = [[name, str(value)] for name, value in settings.items() if value is not None]
    return tables.Table("", ["Setting", "Value"], rows)


def _chart(report: Report) -> bytes:
    steps = np.arange(len(report["steps"])) + 1
    with drawing():
        figure = Figure((9, max(3.4, 0.2 * len(report["domains"]))), layout="constrained")
        (scores, drops), entries = figure.subplots(1, 2, width_ratios=(3, 2)), {}
        for index, domain in enumerate(report["domains"]):
            turn, hue = divmod(index, len(LINES))
            history = 100 * np.array(domain["history"], dtype=float)
            (entries[domain["name"]],) = scores.plot(
                steps, history, color=LINES[hue], linestyle=DASHES[turn % len(DASHES)], marker="o"
            )
            if ends := domain["intervals"].get("score"):
                scores.vlines(steps[-1], *np.multiply(100, ends), color=LINES[hue], alpha=0.4, lw=5)
        scores.set(title=f"Score ({tables.metric(report['task'])}, %)", ylim=(0, 103))
        forgotten = [100 * (step["forgetting"] or 0) for step in report["steps"]]
        drops.bar_label(drops.bar(steps, forgotten, color=LINES[-1]), fmt="%.1f")
        drops.set(
            title="Forgotten on average (points)",
            ylim=(min(0, *forgotten), max(10, 1.2 * max(forgotten))),
        )
        for panel in (scores, drops):
            panel.set(xlabel="Step", xlim=(0.5, len(steps) + 0.5))
            panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return svg_of(with_legend(figure, entries))


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
