"""Joint effects and contrasts: weighted sums of effects, taken draw by draw."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from coexpo.design.design import Design
from coexpo.diagnostics.columns import each_column
from coexpo.diagnostics.convergence import monte_carlo_error
from coexpo.errors import Fault, InputError, refusal
from coexpo.presentation import columns as col
from coexpo.presentation.result_table import ResultTable
from coexpo.priors import marginal
from coexpo.results.base import IntervalsRequest, Result, on_request
from coexpo.results.intervals import estimate, finite
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import Effects
from coexpo.schemas.design import Term
from coexpo.schemas.summary import Estimate
from coexpo.spec.base import pointer
from coexpo.wording import listed, quoted, suggestion

ROUNDING = 1e-12


class ContrastRequest(IntervalsRequest):
    posted = True
    weights: dict[str, Annotated[float, Field(ge=-1e12, le=1e12)]] = Field(
        min_length=1,
        description="A weight for each exposure, covariate or class. A class gives its weight to every member.",
        examples=[{"pcb_118": 1, "pcb_153": -1}],
    )


class Combination(Estimate):
    """A weighted sum of effects, taken draw by draw."""

    name: str
    per: str
    weights: dict[str, float]
    mcse_mean: float | None
    prob_any_nonzero: float | None = Field(
        None, description="Under a prior with zeros: that any exposure in it has an effect."
    )
    prior_prob_any_nonzero: float | None = None


class Joint(Effects):
    effects: list[Combination] = Field(description="All exposures together, then each class.")


class Contrast(Effects):
    effect: Combination


def joint(fit: Posterior, request: IntervalsRequest) -> Joint:
    design, level = fit.design, request.level
    per = 'one step, as in its "per", in each exposure at once'
    effects = [
        _combine(fit, name, per, weights, list(members), level)
        for name, members in groups_of(design)
        if (weights := raised_together(design, members))
    ]
    notes = ["A joint effect extrapolates if few people have all of its exposures raised together."] * bool(effects)
    notes += _levels_counted(design, range(len(design.exposures))) + col.line_notes(fit.summary)
    return Joint(**Effects.fields_of(fit.summary, level), notes=notes, effects=effects)


def contrast(fit: Posterior, request: ContrastRequest) -> Contrast:
    design, weights, level = fit.design, request.weights, request.level
    known = {label: raised_together(design, members) for label, members in design.classes.items()}
    known |= {term.name: {j: 1.0} for j, term in enumerate([*design.exposures, *design.covariates])}
    faults = []
    for name in [name for name, weight in weights.items() if name not in known or (weight and not known[name])][:20]:
        if name in known:
            code, detail = "unordered_levels", _levels_counted(design, design.classes[name])[0]
        else:
            code, detail = "unknown_name", f"{quoted(name)} is no exposure, covariate or class of this fit."
            detail += f" {suggestion(name, known, 'names')}"
        faults.append(Fault.of(code, detail, pointer("weights", name)))
    if faults:
        raise InputError(*faults)
    by_column: dict[int, float] = defaultdict(float)
    for name, weight in weights.items():
        for j, sign in known[name].items():
            by_column[j] += sign * weight
    by_column = {j: weight for j, weight in by_column.items() if weight}
    if not by_column:
        raise refusal(
            "zero_weights", "Every weight is zero, or they cancel. Give at least one that is not.", "/weights"
        )
    name = " ".join(f"{'-' if w < 0 else '+'} {f'{abs(w):g} x ' * (abs(w) != 1)}{n}" for n, w in weights.items() if w)
    exposures = [j for j in by_column if j < len(design.exposures)]
    per = "change of every term at once, each by its weight times its own step"
    effect = _combine(fit, name.removeprefix("+ "), per, by_column, exposures, level)
    notes = _levels_counted(design, sorted({j for name in weights for j in design.classes.get(name, ())}))
    notes += col.line_notes(fit.summary)
    return Contrast(**Effects.fields_of(fit.summary, level), notes=notes, effect=effect)


def groups_of(design: Design) -> list[tuple[str, Sequence[int]]]:
    """All exposures, and then each class, with the places of their terms."""
    return [("All exposures", range(len(design.exposures))), *design.classes.items()]


def raised_together(design: Design, members: Iterable[int]) -> dict[int, float]:
    """Nobody is at two levels of one categorical exposure, so it goes from its lowest level to its highest."""
    return {j: float(weight) for j in members if (weight := design.exposures[j].joint_weight)}


def _levels_counted(design: Design, members: Iterable[int]) -> list[str]:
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
    fit: Posterior, name: str, per: str, weights: Mapping[int, float], exposures: list[int], level: float
) -> Combination:
    """`weights` and `exposures` go by place among the terms: the exposures, and then the covariates."""
    summary, draws = fit.summary, fit.draws
    column = [*summary.block("exposures"), *summary.block("covariates")]
    total, size = np.zeros((2, *draws.shape[:2]))
    any_nonzero = np.zeros(draws.shape[:2], dtype=bool)
    terms, counted = sorted({*weights, *exposures}), set(exposures)
    for j, values in zip(terms, each_column(draws, [column[j] for j in terms]), strict=True):
        term = weights.get(j, 0) * values
        total += term
        size += np.abs(term)
        if j in counted:
            any_nonzero |= values != 0
    total[np.abs(total) <= ROUNDING * size] = 0  # equal effects whose weights cancel
    clustered, spike = summary.prior_model.clusters, summary.prior_model.zeros and bool(exposures)
    fields = dict(estimate(total, level, summary.ratio, spike or (clustered and not total.all())))
    fields["mcse_mean"] = finite(monte_carlo_error(total, summary.data.copies))
    for part in (summary.exposures[j] for j in exposures if j in weights and summary.exposures[j].sd is None):
        fields |= {"sd": None, "mcse_mean": None, "note": part.note} | ({"mean": None} if part.mean is None else {})
    if spike:
        fields["prob_any_nonzero"] = any_nonzero.mean()
        fields["prior_prob_any_nonzero"] = 1 - (marginal.prob_all_zero(fit.design.model.effects, len(exposures)) or 0)
    by_name = {summary.columns[column[j]]: weight for j, weight in weights.items()}
    return Combination(name=name, per=per, weights=by_name, **fields)


def _table(answer: Joint | Contrast) -> ResultTable:
    joint = isinstance(answer, Joint)
    rows = answer.effects if isinstance(answer, Joint) else [answer.effect]
    effect, positive, zero = col.posterior(answer, rows)
    columns = [
        col.texts("Exposures raised" if joint else "Contrast", "name", (each.name for each in rows)),
        col.fixed("Number", "terms", (len(each.weights) if joint else None for each in rows)),
        effect,
        positive,
        *([] if joint else [zero]),
        col.probabilities("Prior P(any effect)", "prior_prob_any_nonzero", (e.prior_prob_any_nonzero for e in rows)),
        col.probabilities("P(any effect)", "prob_any_nonzero", (each.prob_any_nonzero for each in rows)),
    ]
    meaning = "The effect of raising every exposure in the row at once, each by the step that its own effect is per."
    spike = any(each.prob_any_nonzero is not None for each in rows)
    notes = [
        meaning if joint else f"The effect is per {rows[0].per}.",
        *col.reading_notes(answer),
        "P(any effect) is the probability that at least one of the effects is not zero." if spike else None,
        *answer.notes,
    ]
    return col.build_table("Joint effects" if joint else "Contrast", columns, notes)


JOINT = Result(
    name="joint",
    description="The effect of raising all exposures together, and those of each class.",
    compute=joint,
    answer=Joint,
    table=_table,
    section="joint",
    effects=True,
)
CONTRAST = Result(
    name="contrast",
    description="A weighted sum of effects.",
    compute=contrast,
    request=ContrastRequest,
    answer=Contrast,
    table=_table,
    in_folder=on_request,
    effects=True,
)
