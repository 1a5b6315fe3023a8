"""A check without fitting."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from coexpo.design.design import Design
from coexpo.design.preparing import prepare
from coexpo.errors import InputError
from coexpo.priors import marginal
from coexpo.schemas.design import Check, Correlation
from coexpo.spec.spec import Spec, parse_spec
from coexpo.table.reading import read_table

PAIRS = 20


def check(table: Any, spec: Spec | Mapping[str, Any]) -> Check:
    """Say what a fit would use, or else list every problem. `table` is anything that `read_table` takes."""
    try:
        spec = parse_spec(spec)
        design = prepare(read_table(table), spec)
    except InputError as error:
        return Check(ok=False, problems=list(error.faults))
    centres, reaches = marginal.centres(design.model.effects), marginal.half_widths(design.model.effects)
    ends = float((centres - reaches).min()), float((centres + reaches).max())
    return Check(
        ok=True,
        warnings=[caution.detail for caution in design.cautions],
        cautions=list(design.cautions),
        family=design.spec.family,
        flow=design.flow,
        exposures=list(design.exposures),
        shrunk=list(design.shrunk),
        covariates=list(design.covariates),
        correlations=_strongest(design),
        prior_range=list(ends) if design.outcome else [math.exp(min(end, 700)) for end in ends],
        spec=design.spec.replace(sampling=design.spec.sampling.replace(seed=spec.sampling.seed)),
    )


def _strongest(design: Design) -> list[Correlation]:
    first, second = np.triu_indices(len(design.exposures), 1)
    r = design.correlation[first, second]
    names = [term.name for term in design.exposures]
    top = np.argsort(-np.abs(r), kind="stable")[:PAIRS]
    return [Correlation(first=names[first[i]], second=names[second[i]], r=r[i]) for i in top if not np.isnan(r[i])]
