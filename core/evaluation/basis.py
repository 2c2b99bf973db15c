"""What a domain's score rests on, in words."""

from ..manifest import Domain
from ..results import Scores
from ..tables import unit

FEW = {"segment": 30, "scene": 3}
MAX_NAMES = 6


def basis(domain: Domain, scores: Scores, task: str) -> str:
    classes, parts = scores["classes"], domain.contributions
    sentences = []
    if held := sum(c["labels"] for c in classes if not c["out_of_fold"]):
        areas = "" if task == "scene" else f" in {sum(part.held_areas for part in parts):,} area(s)"
        own = any(part.own_test_labels for part in parts)
        source = "of your test labels" if own else "held out from training"
        sentences.append(f"Scored on {held:,} {unit(task)}{areas} {source}.")
    if any(part.exported for part in parts):
        sentences.append(
            "The hold-out stayed behind in an export, so its score cannot be measured again."
        )

    def areas_of(index: int) -> int:
        return sum(part.areas[index] for part in parts if index < len(part.areas))

    live = zip(classes, domain.live_classes(), strict=True)
    for named, sentence in (
        (
            [c for c in classes if c["out_of_fold"]],
            "Nothing is held out for {}: each label was scored by a fit without it (out of fold).",
        ),
        (
            [c for c, index in live if c["out_of_fold"] and areas_of(index) == 1],
            "With one labelled area, the score is optimistic for {}.",
        ),
        (
            [c for c in classes if 0 < c["labels"] < FEW[task]],
            f"Under {FEW[task]} {unit(task)} lie behind the score for {{}}.",
        ),
        ([c for c in classes if not c["labels"]], "There are too few labels to score {}."),
    ):
        if named:
            which = ", ".join(c["name"] for c in named)
            if len(named) == len(classes) or len(named) > MAX_NAMES:
                which = "all classes" if len(named) == len(classes) else f"{len(named)} classes"
            sentences.append(sentence.format(which))
    return " ".join(sentences)
