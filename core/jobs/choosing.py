"""Choosing a model's strategy, backbone, preset and settings."""

from ..errors import InputError
from ..manifest import Backbone, Manifest
from ..networks.features import open_features
from ..networks.weights import obtain_weights
from ..progress import Reporter
from ..requests import PRESETS, AddRequest, settings_in
from ..results import Catalogue, StrategyInfo
from ..strategies import DEFAULT_STRATEGY, STRATEGIES, USUAL_CONTENDERS, strategy_named
from ..strategies.base import Explains, Previews, Strategy, Trains, Unlearns
from ..tables import KEEPS_IMAGES
from .loading import Where

# The options that give each extra of a lesson; see `Strategy.uses`.
EXTRAS = {"unlabelled": ["unlabelled"], "validation": ["validation_image", "validation_labels"]}


def catalogue() -> Catalogue:
    def info(task: str, name: str, strategy: type[Strategy]) -> StrategyInfo:
        settings = {preset: strategy.defaults(preset) for preset in PRESETS}
        return StrategyInfo(
            name=name,
            summary=strategy.summary,
            trains=issubclass(strategy, Trains),
            previews=issubclass(strategy, Previews),
            usually_compared=name in USUAL_CONTENDERS[task],
            keeps_images=bool(settings[PRESETS[0]].get("replay")),
            settings=settings,
        )

    return Catalogue(
        strategies={
            task: [info(task, *entry) for entry in known.items()]
            for task, known in STRATEGIES.items()
        }
    )


def default_preset(on: Where, reporter: Reporter) -> str:
    device = open_features(obtain_weights(on.backbone, None, reporter), on.device, reporter).device
    return "quick" if device.kind == "cpu" else "paper"


def new_manifest(request: AddRequest, task: str, reporter: Reporter) -> Manifest:
    name = request.strategy or DEFAULT_STRATEGY
    strategy, preset = strategy_named(task, name), None
    if trains := issubclass(strategy, Trains):
        preset = request.preset or default_preset(request, reporter)
    return Manifest.model_validate(
        {
            "task": task,
            "strategy": name,
            "remark": strategy.remark,
            "removable": issubclass(strategy, Unlearns),
            "previews": issubclass(strategy, Previews),
            "trains": trains,
            "explains": issubclass(strategy, Explains),
            "preset": preset,
            "settings": strategy.defaults(preset) if preset else {},
            "backbone": _backbone_for(request, strategy, reporter),
        }
    )


def _backbone_for(request: AddRequest, strategy: type[Strategy], reporter: Reporter) -> Backbone:
    """A target needs the large one for its area. Folds of a few plots are too noisy to be asked."""
    if request.within and request.backbone_size is None and issubclass(strategy, Previews):
        try:
            return obtain_weights(request.backbone, None, reporter, "large").record
        except InputError as error:  # a machine without a network must still learn
            reporter.warn(
                f"This model gets the small backbone, which maps a target less well. {error}"
            )
    return obtain_weights(request.backbone, None, reporter, request.backbone_size).record


def settle(manifest: Manifest, request: AddRequest, reporter: Reporter) -> None:
    """Take in the request's settings, which hold from this step on."""
    strategy, first = strategy_named(manifest.task, manifest.strategy), not manifest.domains
    try:
        manifest.settings = strategy.revised(manifest.settings, settings_in(request.set), first)
    except InputError as error:
        raise InputError(f"For '{manifest.strategy}': {error}") from error
    manifest.extendable = strategy.extends(manifest.settings)
    for extra in EXTRAS.keys() - strategy.uses(manifest.settings):
        if any(getattr(request, name) for name in EXTRAS[extra]):
            unused = f"The strategy '{manifest.strategy}' has no use for the {extra} imagery."
            reporter.warn(unused + " Its ground is still not trained on." * (extra == "validation"))
    if first and manifest.settings.get("replay"):
        reporter.warn(f"The strategy is '{manifest.strategy}'. {KEEPS_IMAGES}")
