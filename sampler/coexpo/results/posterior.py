"""What every result is computed from."""

from collections.abc import Callable
from typing import Any

from coexpo.design.design import Design
from coexpo.design.masking import Mask
from coexpo.numerics.arrays import Floats
from coexpo.results.masking import of_summary
from coexpo.schemas.summary import Summary


class Posterior:
    """The design, draws and summary of one model.

    `design` and `draws` may be functions, which are called when a result first needs them.
    """

    def __init__(
        self, design: Design | Callable[[], Design], draws: Floats | Callable[[], Floats], summary: Summary
    ) -> None:
        self.summary = summary
        self._sources: dict[str, Any] = {"design": design, "draws": draws}
        self._loaded: dict[str, Any] = {}

    @property
    def design(self) -> Design:
        return self._load("design")

    @property
    def draws(self) -> Floats:
        return self._load("draws")

    def hyperparameter(self, name: str) -> Floats:
        """Its draws, as chains x draws."""
        return self.draws[:, :, self.summary.block("hyperparameters")[list(self.summary.hyperparameters).index(name)]]

    def _load(self, name: str) -> Any:
        if name not in self._loaded:
            source = self._sources[name]
            self._loaded[name] = source() if callable(source) else source
        return self._loaded[name]

    def release(self) -> None:
        """Forget what was loaded, so that a walk over many fits holds one at a time."""
        self._loaded.clear()


class MaskedPosterior(Posterior):
    """Another fit under a `min_cell` that it was not made with. It keeps none of that fit's rows or draws loaded."""

    def __init__(self, unmasked: Posterior, min_cell: int, everything: bool) -> None:
        design, self._unmasked = unmasked.design, unmasked
        self._mask = Mask(design.model.copies[0], design.terms, min_cell, everything)
        self.summary = of_summary(unmasked.summary, self.design)
        self.release()

    def _load(self, name: str) -> Any:
        return self._unmasked.design.masked(self._mask) if name == "design" else self._unmasked.draws

    def release(self) -> None:
        self._unmasked.release()
