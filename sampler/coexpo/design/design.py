"""A design: a model, and what its numbers mean."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from coexpo.design import defaults
from coexpo.design.groupings import Grouping
from coexpo.design.imputation.imputing import Gaps
from coexpo.design.masking import Mask
from coexpo.design.terms.encodings import EncodedVariable
from coexpo.design.terms.surface import Surface
from coexpo.design.validation.collinearity import correlations
from coexpo.errors import Caution, refusal
from coexpo.model import Model
from coexpo.numerics.arrays import Floats
from coexpo.schemas.design import Flow, Spread, Term
from coexpo.spec.spec import Spec
from coexpo.table.description import Reading


@dataclass(frozen=True)
class Design:
    """A model and what its numbers mean. Preparing `spec` on the same table gives the same model again.

    `outcome` describes a Gaussian outcome after its transform. `survey` has the table's unused columns of a survey.
    The terms, the flow and the cautions are as `mask` lets them be shown. `terms` are the matrix's columns: `variables`
    own those of the exposures and covariates, and the `surface` makes the shrunk ones.
    """

    model: Model
    spec: Spec
    terms: tuple[Term, ...]
    flow: Flow
    cautions: tuple[Caution, ...]
    data_hash: str
    reading: Reading
    outcome: Spread | None
    survey: tuple[str, ...]
    mask: Mask
    variables: tuple[EncodedVariable, ...]
    surface: Surface
    groupings: tuple[Grouping, ...]
    imputed: tuple[Gaps, ...]

    def _block(self, name: str) -> tuple[Term, ...]:
        return self.terms[self.model.layout[name].start : self.model.layout[name].stop]

    @cached_property
    def exposures(self) -> tuple[Term, ...]:
        return self._block("exposures")

    @cached_property
    def shrunk(self) -> tuple[Term, ...]:
        return self._block("shrunk")

    @cached_property
    def covariates(self) -> tuple[Term, ...]:
        return self._block("covariates")

    @cached_property
    def correlation(self) -> Floats:
        """Between the exposures' terms, in the first imputed copy. NaN where it is withheld."""
        x = self.model.copies[0].x[:, : len(self.exposures)]
        return self.mask.correlations(correlations(x, self.model.copies[0].weight), x, self.exposures)

    @property
    def columns(self) -> tuple[str, ...]:
        """The name of each column of a draw."""
        names = tuple(term.name for term in self.terms)
        return names + (("intercept",) if self.model.intercept else ()) + tuple(self.model.hyperparameters)

    @property
    def classes(self) -> dict[str, list[int]]:
        """The places of each class's exposures."""
        found: dict[str, list[int]] = {}
        for place, term in enumerate(self.exposures):
            for label in term.classes:
                found.setdefault(label, []).append(place)
        return found

    def masked(self, mask: Mask) -> "Design":
        """With the fields that results show as they may be shown."""
        terms = tuple(mask.term(j, term) for j, term in enumerate(mask.undirected(self.terms)))
        spec, level = self.spec.replace(min_cell=mask.min_cell), self.model.family.level
        # The default is centred on the share of events. Left unsaid, it is found again from the same data.
        if mask.hides_events and (prior := spec.intercept_prior) and level:
            centred = math.isclose(prior.mean, level(self.model.copies[0]))
            if centred and prior == defaults.intercept(prior.mean, None):
                spec = spec.replace(intercept_prior=None)
        flow, cautions = mask.flow(self.flow), tuple(mask.cautions(self.cautions))
        return replace(self, terms=terms, flow=flow, spec=spec, cautions=cautions, mask=mask)

    @property
    def preparation(self) -> dict[str, Any]:
        """To store beside a job. A resolved spec gives the same model again, but not every caution."""
        rows, terms = self.model.copies[0], self.terms
        facts = self.columns, [(term.kind, f"{term.divisor:.6g}") for term in terms], len(rows.y), f"{rows.y.sum():.6g}"
        fingerprint = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]
        return {"fingerprint": fingerprint, "cautions": list(map(asdict, self.cautions))}

    def as_prepared(self, preparation: dict[str, Any]) -> "Design":
        """With the cautions of the first time that it was prepared. Refused if its rows or terms have changed."""
        if preparation["fingerprint"] != self.preparation["fingerprint"]:
            detail = "This job's spec no longer gives the rows and terms that it was fitted to. Fit it again."
            raise refusal("design_changed", detail)
        return replace(self, cautions=TypeAdapter(tuple[Caution, ...]).validate_python(preparation["cautions"]))
