"""The settings of gradient strategies. docs/strategies.md gives their meanings and values."""

from collections.abc import Mapping
from typing import Annotated, Literal

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ...errors import InputError
from ...networks.erfnet import ENCODER_STRIDE
from ...networks.weights import SCENE_NETWORKS

Batch = Annotated[int, Field(ge=2, le=4096)]
Share = Annotated[float, Field(ge=0, le=1)]

# These shape the network or its input, and so are fixed by a model's first step.
FIXED = ("heads", "shrink", "network", "side", "gated", "replay")


class Settings(pydantic.BaseModel):
    """A default switches its part off. A researcher's strategy may add settings of its own."""

    model_config = pydantic.ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)

    epochs: PositiveInt = 1
    steps: NonNegativeInt = 0
    least_steps: NonNegativeInt = 0
    batch: Batch = 2
    rate: PositiveFloat = 1e-3
    rate_power: NonNegativeFloat = 0
    weight_decay: NonNegativeFloat = 0
    task_weight: NonNegativeFloat = 1
    replay: bool = False
    distil_weight: NonNegativeFloat = 0
    temperature: PositiveFloat = 1
    class_weight: NonNegativeFloat = 0

    penalty: NonNegativeFloat = 0
    fisher_images: NonNegativeInt = 0
    decay: Share = 1
    damping: PositiveFloat = 0.1

    # Segmentation
    crop: Annotated[int, Field(ge=2 * ENCODER_STRIDE, le=256, multiple_of=ENCODER_STRIDE)] = 256
    shrink: Annotated[Literal[1, 2, 4], pydantic.BeforeValidator(int)] = 1
    turn: bool = False
    heads: Literal["one", "many"] = "one"
    shared_rate: NonNegativeFloat | None = None
    feature_weight: NonNegativeFloat = 0

    # Scenes
    network: Annotated[str, Field(pattern=f"^({'|'.join(SCENE_NETWORKS)})$")] = ""
    side: Annotated[int, Field(ge=32, le=512)] = 256
    first_batch: Batch | None = None
    head_rate: PositiveFloat | None = None
    warm_up_images: NonNegativeInt = 0
    least_area: Annotated[float, Field(gt=0, le=1)] = 1
    jitter: Share = 0
    retention_weight: NonNegativeFloat = 1
    spatial_weight: NonNegativeFloat = 0
    contrast_weight: NonNegativeFloat = 0
    contrast_temperature: PositiveFloat = 0.1
    gated: Annotated[float, Field(ge=0, lt=1)] = 0

    @classmethod
    def checked(cls, values: Mapping[str, object]) -> "Settings":
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"The setting {fault['loc'][0]}={fault['input']} is not possible: "
                f"{fault['msg'][0].lower()}{fault['msg'][1:]}."
            ) from error
