"""The four priors by name: all that the rest of coexpo may know of one."""

from typing import NamedTuple


class PriorModel(NamedTuple):
    """`keys` are those of a spec's prior that only some models have. One that `learns` has a random variance."""

    name: str
    description: str
    keys: tuple[str, ...]
    learns: bool = True

    @property
    def clusters(self) -> bool:
        """Whether effects can be equal."""
        return "concentration" in self.keys

    @property
    def zeros(self) -> bool:
        """Whether an effect can be exactly zero."""
        return "null_probability" in self.keys


_PULLS, _GROUPS = "pulls every effect toward its mean", "lets exposures fall into groups that share one effect size"
_NORMAL = "flags", "by_class", "by_exposure", "second_stage"
PRIORS = {
    model.name: model
    for model in (
        PriorModel("P1", f"{_PULLS} by an amount that was fixed in advance", _NORMAL, learns=False),
        PriorModel(
            "P2", f"{_PULLS}, and the data decide how strongly", (*_NORMAL, "variance_by", "variance_multiplier")
        ),
        PriorModel("SP1", _GROUPS, ("concentration",)),
        PriorModel("SP2", f"{_GROUPS}, which may be exactly zero", ("concentration", "null_probability")),
    )
}
DEFAULT_PRIOR = "P2"
