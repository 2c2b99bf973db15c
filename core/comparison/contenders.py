"""From a plan's runs to strategies with all their settings."""

import runpy
import traceback
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..keys import key_of
from ..names import name_key
from ..requests import Setting
from ..strategies import STRATEGIES, strategy_named
from ..strategies.base import SceneStrategy, SegmentStrategy, Strategy, Values
from .plan import Plan, Run


@dataclass(frozen=True)
class Contender:
    run: Run
    strategy: type[Strategy]
    settings: dict[str, Setting]
    key: str  # of its code and settings
    pinned: Collection[str]  # settings from the command line, which a dataset cannot change

    def settings_with(self, changes: Values) -> dict[str, Setting]:
        """Changes are meant for all contenders, so each takes those that it has."""
        own = {
            name: value
            for name, value in changes.items()
            if name in self.settings.keys() - self.pinned
        }
        return self.strategy.revised(self.settings, own, first=False)


def chosen_runs(plan: Plan, names: Sequence[str]) -> list[Run]:
    """The plan's runs of these names; any other name must be a strategy's."""
    by_name = {name_key(run.title): run for run in plan.runs}
    keys = dict.fromkeys(map(name_key, names))
    return [by_name.get(key) or Run(strategy=key) for key in keys] or plan.runs


def contenders_of(
    plan: Plan, runs: Sequence[Run], folder: Path, preset: str, overrides: Values
) -> list[Contender]:
    """`folder` is the plan's. Its settings yield to a run's own, and those to `overrides`."""
    found = []
    for run in runs:
        if run.file:
            strategy, code = _load(folder / run.file, run.strategy, plan.task)
        else:
            strategy, code = strategy_named(plan.task, run.strategy), b""
        defaults = strategy.defaults(preset)
        shared, last = (
            {n: v for n, v in g.items() if n in defaults} for g in (plan.settings, overrides)
        )
        try:
            settings = strategy.revised(defaults, shared | run.settings | last, first=True)
        except InputError as error:
            raise InputError(f"For '{run.title}': {error}") from error
        key = key_of(run.strategy, code, sorted(settings.items()), sorted(last))
        found.append(Contender(run, strategy, settings, key, set(last)))
        for dataset in plan.domains:  # a fault must not wait for its step
            found[-1].settings_with(dataset.settings)
    known = {name for own in STRATEGIES[plan.task].values() for name in own.defaults(preset)}
    known.update(*(contender.settings for contender in found))
    for given in (plan.settings, overrides, *(dataset.settings for dataset in plan.domains)):
        for name in given.keys() - known:
            raise InputError(f"No strategy has a setting '{name}'. See 'landlore strategies'.")
    return found


def _load(path: Path, name: str, task: str) -> tuple[type[Strategy], bytes]:
    """Runs a researcher's file. Only a plan can ask for this; a model never does."""
    if not path.is_file():
        raise InputError(f"There is no Python file '{path}'. Its path starts at the plan's folder.")
    try:
        strategy = runpy.run_path(str(path)).get(name)
    except Exception as error:
        cause = "".join(traceback.format_exception(error, limit=-1)[1:]).strip()
        raise InputError(f"'{path}' failed to load:\n{cause}") from error
    base = SceneStrategy if task == "scene" else SegmentStrategy
    if not (isinstance(strategy, type) and issubclass(strategy, base)):
        raise InputError(f"'{path}' has no class '{name}' that is a strategy for the task {task}.")
    return strategy, path.read_bytes()
