"""Joint effects and contrasts: weighted sums of effects, taken draw by draw."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from coexpo.diagnostics.columns import each_column
from coexpo.diagnostics.convergence import monte_carlo_error
from coexpo.errors import Fault, InputError
from coexpo.priors import marginal
from coexpo.results.intervals import estimate, finite
from coexpo.results.schema.answers import Combination, Contrast, Joint
from coexpo.spec.base import pointer
from coexpo.wording import listed, quoted, suggestion

if TYPE_CHECKING:
    from coexpo.design.design import Design
    from coexpo.results.fit import Fit
    from coexpo.schemas.design import Term

ROUNDING = 1e-12


def joint(fit: "Fit", level: float) -> Joint:
    design = fit.design
    groups = [("All exposures", range(len(design.exposures))), *design.classes.items()]
    per = 'one step, as in its "per", in each exposure at once'
    effects = [
        _combine(fit, name, per, weights, list(members), level)
        for name, members in groups
        if (weights := _raised_together(design, members))
    ]
    notes = ["A joint effect extrapolates if few people have all of its exposures raised together."] * bool(effects)
    notes += _levels_counted(design, range(len(design.exposures)))
    return Joint(converged=fit.converged, notes=notes, measure=fit.summary.measure, level=level, effects=effects)


def contrast(fit: "Fit", weights: Mapping[str, float], level: float) -> Contrast:
    design = fit.design
    known = {label: _raised_together(design, members) for label, members in design.classes.items()}
    known |= {term.name: {j: 1.0} for j, term in enumerate([*design.exposures, *design.covariates])}
    if unknown := [name for name in weights if name not in known]:
        what = "{} is no exposure, covariate or class of this fit. {}"
        raise InputError(
            *(Fault(pointer("weights", n), what.format(quoted(n), suggestion(n, known, "names"))) for n in unknown[:20])
        )
    if empty := [name for name, weight in weights.items() if weight and not known[name]]:
        raise InputError(*(Fault(pointer("weights", n), _levels_counted(design, design.classes[n])[0]) for n in empty))
    by_column: dict[int, float] = defaultdict(float)
    for name, weight in weights.items():
        for j, sign in known[name].items():
            by_column[j] += sign * weight
    by_column = {j: weight for j, weight in by_column.items() if weight}
    if not by_column:
        raise InputError(Fault("/weights", "Every weight is zero, or they cancel. Give at least one that is not."))
    name = " ".join(f"{'-' if w < 0 else '+'} {f'{abs(w):g} x ' * (abs(w) != 1)}{n}" for n, w in weights.items() if w)
    exposures = [j for j in by_column if j < len(design.exposures)]
    per = "change of every term at once, each by its weight times its own step"
    effect = _combine(fit, name.removeprefix("+ "), per, by_column, exposures, level)
    notes = _levels_counted(design, sorted({j for name in weights for j in design.classes.get(name, ())}))
    return Contrast(converged=fit.converged, notes=notes, measure=fit.summary.measure, level=level, effect=effect)


def _raised_together(design: "Design", members: Iterable[int]) -> dict[int, float]:
    """Nobody is at two levels of one categorical exposure, so it goes from its lowest level to its highest."""
    return {j: float(weight) for j in members if (weight := design.exposures[j].joint_weight)}


def _levels_counted(design: "Design", members: Iterable[int]) -> list[str]:
    """Say which exposures a sum leaves out, and which levels it compares where the terms do not show that."""
    by_column: dict[str, list[Term]] = defaultdict(list)
    for j in members:
        by_column[design.exposures[j].column].append(design.exposures[j])
    unordered, compared = [], []
    for column, terms in by_column.items():
        ends = {term.joint_weight: term.level for term in terms if term.joint_weight}
        if not ends:
            unordered.append(column)
        elif len(terms) > 1 or ends.get(-1):
            compared.append(f"{column}: {ends.get(1, terms[0].reference)} vs {ends.get(-1, terms[0].reference)}")
    left_out = (
        f"Left out of the sum, since it is not known which level is the most exposed: {listed(unordered)}. "
        'To count an exposure, give it "levels", from the lowest to the highest.'
    )
    once = f"A categorical exposure counts once, as its highest level against its lowest ({listed(compared)})."
    return [left_out] * bool(unordered) + [once] * bool(compared)


def _combine(
    fit: "Fit", name: str, per: str, weights: Mapping[int, float], exposures: list[int], level: float
) -> Combination:
    summary, draws = fit.summary, fit.draws
    total, size = np.zeros((2, *draws.shape[:2]))
    any_nonzero = np.zeros(draws.shape[:2], dtype=bool)
    columns, counted = sorted({*weights, *exposures}), set(exposures)
    for j, values in zip(columns, each_column(draws, columns), strict=True):
        term = weights.get(j, 0) * values
        total += term
        size += np.abs(term)
        if j in counted:
            any_nonzero |= values != 0
    total[np.abs(total) <= ROUNDING * size] = 0  # equal effects whose weights cancel
    clustered, spike = summary.same_effect is not None, summary.prior_model.zeros and bool(exposures)
    fields = dict(estimate(total, level, summary.ratio, spike or (clustered and not total.all())))
    fields["mcse_mean"] = finite(monte_carlo_error(total, summary.data.copies))
    for part in (summary.exposures[j] for j in exposures if j in weights and summary.exposures[j].sd is None):
        fields |= {"sd": None, "mcse_mean": None, "note": part.note} | ({"mean": None} if part.mean is None else {})
    if spike:
        fields["prob_any_nonzero"] = any_nonzero.mean()
        fields["prior_prob_any_nonzero"] = 1 - (marginal.prob_all_zero(fit.design.model.effects, len(exposures)) or 0)
    return Combination(name=name, per=per, weights={summary.columns[j]: w for j, w in weights.items()}, **fields)
