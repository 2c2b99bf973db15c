"""Running a comparison: every contender on every order and seed, then the report."""

import json
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..files import locked, write_bytes
from ..jobs.loading import read_learnt
from ..keys import key_of
from ..networks.weights import obtain_weights
from ..progress import Reporter
from ..requests import CompareRequest, settings_in
from ..results import Comparison
from ..store import Store
from .contents import code_key
from .own_domains import plan_of
from .plan import Plan, read_plan
from .steps import Step, steps_of

if TYPE_CHECKING:
    from .glimpses import Glimpses

PAGE, RESULTS, MARKER = "index.html", "results.json", ".comparison"


def run_comparison(path: Path, request: CompareRequest, reporter: Reporter) -> Comparison:
    model, path = Store(path), path.resolve()
    plan = (
        plan_of(read_learnt(model), request.sources or {})
        if path.is_dir() or model.exists()
        else read_plan(path)
    )
    name = f"{path.stem} results"
    output = Path(request.output or (path.with_name(name) if path.is_dir() else name))
    root, orders = Path(request.data or path.parent), plan.ordered()
    with _own_folder(output):
        datasets = {dataset.name: dataset for order in orders for dataset in order}
        steps = {
            name: steps_of(dataset, plan.task, root, output / "data", reporter)
            for name, dataset in datasets.items()
        }
        stepped = [[step for dataset in order for step in steps[dataset.name]] for order in orders]
        result, glimpses = _run_trials(plan, stepped, path.parent, output, request, reporter)
        _write_report(result, glimpses, path.stem, output, reporter)
    return result


def _own_folder(output: Path) -> AbstractContextManager[None]:
    if output.is_file() or (not (output / MARKER).exists() and any(output.glob("[!.]*"))):
        raise InputError(
            f"'{output}' exists and holds no comparison. Choose a new or empty folder (--output)."
        )
    write_bytes(output / MARKER, b"")
    return locked(output, f"Another comparison is running in '{output}'.")


def _run_trials(
    plan: Plan,
    orders: Sequence[Sequence[Step]],
    folder: Path,
    output: Path,
    request: CompareRequest,
    reporter: Reporter,
) -> tuple[Comparison, list[dict[str, "Glimpses"]]]:
    from ..jobs.choosing import default_preset  # these load torch
    from .contenders import chosen_runs, contenders_of
    from .summary import summarise
    from .trial import Trial

    usual = default_preset(request, reporter)  # it also finds the device
    preset = request.preset or plan.preset or usual
    seeds = list(dict.fromkeys(request.seeds or plan.seeds))
    runs = chosen_runs(plan, request.strategies)
    contenders = contenders_of(plan, runs, folder, preset, settings_in(request.set))
    result = Comparison(
        task=plan.task,
        preset=preset,
        device=reporter.device or "",
        seeds=seeds,
        orders=[],
        files=[],
    )
    code = code_key(), obtain_weights(request.backbone, None, reporter).record.sha256
    glimpses, done = [], 0
    total = len(orders) * len(contenders) * len(seeds)
    for steps in orders:
        outcomes = []
        for contender in contenders:
            own, title = [], contender.run.title
            for seed in seeds:
                key = key_of(
                    code, contender.key, [s.key for s in steps], seed, preset, result["device"]
                )
                name = f"{re.sub(r'[^a-z0-9]+', '-', contender.run.strategy.lower())}-{key[:12]}"
                trial = Trial(contender, steps, seed, preset, request, output / "runs" / name)
                part = reporter.part(
                    done / total, (done + 1) / total, f"{title} ({done + 1} of {total})"
                )
                own.append(trial.run(part, illustrated=seed == seeds[0]))
                done += 1
            outcomes.append((contender, own))
        result["orders"].append(summarise([step.name for step in steps], outcomes))
        glimpses.append({c.run.title: own[0].glimpses for c, own in outcomes if own[0].glimpses})
    return result, glimpses


def _write_report(
    result: Comparison,
    glimpses: Sequence[dict[str, "Glimpses"]],
    title: str,
    output: Path,
    reporter: Reporter,
) -> None:
    from .figures import draw_all
    from .page import comparison_page

    reporter.stage("Drawing the figures")
    figures = []
    for number, (order, seen) in enumerate(zip(result["orders"], glimpses, strict=True), 1):
        drawn = draw_all(result["task"], order, {run: own.points for run, own in seen.items()})
        figures.append({f"{number}-{name}": content for name, content in drawn.items()})
    page = comparison_page(result, title, [list(own) for own in figures], glimpses)
    files = {PAGE: page.encode(), RESULTS: json.dumps(result).encode()}
    for name, content in (files | {k: v for own in figures for k, v in own.items()}).items():
        write_bytes(output / name, content)
        result["files"].append(str((output / name).resolve()))
