"""How a raster layer is read: its mask, scale and further bands. The layer carries this."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from qgis.core import QgsMapLayer, QgsProject

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import NO_MASK

PROPERTY = "landlore/details"


@dataclass
class Details:
    """Under the engine's names for them. Layers are given by their ids."""

    mask: str = ""  # or NO_MASK
    scale: float | None = None
    offset: float | None = None
    # The images of one job must agree in these:
    mask_band: int | None = None
    mask_values: str = ""
    bands: str = ""
    extra: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, layer: QgsMapLayer) -> Details:
        return cls(**json.loads(layer.customProperty(PROPERTY, "{}")))

    def give_to(self, layer: QgsMapLayer) -> None:
        layer.setCustomProperty(PROPERTY, json.dumps(asdict(self)))
        QgsProject.instance().setDirty()

    def for_other_imagery(self) -> Details:
        """What is likely to hold for more images of the same kind."""
        there = [own for own in self.extra if QgsProject.instance().mapLayer(own)]
        band, values = (None, "") if self.mask else (self.mask_band, self.mask_values)
        return Details(mask_band=band, mask_values=values, bands=self.bands, extra=there)

    def with_layers(self, owner: str) -> dict[str, Any]:
        def layer(layer_id: str) -> QgsMapLayer:
            if (found := QgsProject.instance().mapLayer(layer_id)) is None:
                raise InputError(
                    tr(
                        "A mask or extra layer of '{layer}' has left the project. Choose it again "
                        "under Bands and masks.",
                        layer=owner,
                    )
                )
            return found

        mask = self.mask if self.mask in ("", NO_MASK) else layer(self.mask)
        return {**asdict(self), "mask": mask, "extra": list(map(layer, self.extra))}
