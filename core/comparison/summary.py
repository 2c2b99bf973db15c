"""The papers' figures of merit for one order of steps, as means and deviations over the seeds."""

import statistics
from collections.abc import Iterable, Sequence

from ..evaluation import metrics
from ..results import Compared, Ordering, Spread
from .contenders import Contender
from .trial import AfterStep, Outcome


def spread(values: Iterable[float | None]) -> Spread:
    known = [value for value in values if value is not None]
    return Spread(
        mean=metrics.mean(known), deviation=statistics.stdev(known) if len(known) > 1 else None
    )


def summarise(
    names: Sequence[str], outcomes: Sequence[tuple[Contender, Sequence[Outcome]]]
) -> Ordering:
    """Each contender comes with an outcome for each seed."""
    references = next((own for contender, own in outcomes if contender.strategy.reference), None)
    labels = [tested.labels for tested in outcomes[0][1][0].steps[-1].tested]
    return Ordering(
        steps=list(names),
        shares=[{name: n / sum(own.values()) for name, n in own.items()} for own in labels],
        runs=[_compared(contender, own, references) for contender, own in outcomes],
    )


def _table(outcome: Outcome) -> list[list[float | None]]:
    rows = [[tested.score for tested in step.tested] for step in outcome.steps]
    return [row + [None] * (len(rows) - len(row)) for row in rows]


def _pooled(step: AfterStep) -> float | None:
    labels = sum(sum(tested.labels.values()) for tested in step.tested)
    return sum(tested.right for tested in step.tested) / labels if labels else None


def _compared(
    contender: Contender, outcomes: Sequence[Outcome], references: Sequence[Outcome] | None
) -> Compared:
    tables, first = [_table(outcome) for outcome in outcomes], outcomes[0].steps
    steps = range(len(first))
    pairs = zip(tables, references, strict=True) if references else ()
    return Compared(
        name=contender.run.title,
        strategy=contender.run.strategy,
        settings=contender.settings,
        scores=[[spread(table[t][j] for table in tables) for j in steps[: t + 1]] for t in steps],
        mean=[spread(metrics.mean(table[t]) for table in tables) for t in steps],
        forgetting=[spread(metrics.mean_forgetting(own[: t + 1]) for own in tables) for t in steps],
        pooled=[spread(_pooled(outcome.steps[t]) for outcome in outcomes) for t in steps],
        bwt=spread(map(metrics.backward_transfer, tables)),
        delta_m=spread(metrics.delta_m(table[-1], _table(other)[-1]) for table, other in pairs),
        class_scores=[
            {
                name: spread(outcome.steps[-1].tested[j].classes.get(name) for outcome in outcomes)
                for name in first[-1].tested[j].classes
            }
            for j in steps
        ],
        parameters=[step.parameters for step in first],
        flops=[step.flops for step in first],
        seconds=[spread(outcome.steps[t].seconds for outcome in outcomes) for t in steps],
    )
