"""A methods section, written from what was fitted."""

from collections.abc import Iterator, Mapping, Sequence

from coexpo.design.design import Design
from coexpo.design.terms.encodings import PER_UNIT
from coexpo.presentation.formatting import percent, series, short
from coexpo.report.design_text import design_sentences
from coexpo.report.imputation_text import imputation_sentences
from coexpo.report.prior_text import prior_sentences, wide_priors
from coexpo.schemas.design import Flow
from coexpo.schemas.summary import Summary
from coexpo.spec import Spec
from coexpo.spec.variables import AnyOf, Coding, Condition, Exposures
from coexpo.wording import counted, number, plain

TRANSFORMS = {
    "log": "natural logarithm",
    "log2": "base-2 logarithm",
    "log10": "base-10 logarithm",
    "log1p": "natural logarithm of one plus the value",
    "sqrt": "square root",
}
SCALES = {"sd": "per standard deviation", "iqr": "per interquartile range", "none": "per unit"}
SUBSTITUTES = {
    "limit/sqrt2": "replaced by the limit divided by the square root of 2",
    "limit/2": "replaced by half the limit",
    "limit": "replaced by the limit",
    "limit*sqrt2": "replaced by the limit times the square root of 2",
    "limit*2": "replaced by twice the limit",
    "impute": "imputed",
    "zero": "replaced by zero",
    "keep": "kept as recorded",
}
TESTS = {"equals": "was", "not_equals": "was not", "one_of": "was one of", "none_of": "was none of"}
REFERENCE = (
    "MacLehose RF, Dunson DB, Herring AH, Hoppin JA. Bayesian methods for highly correlated exposure data. "
    "Epidemiology 2007;18:199-207."
)


def methods(design: Design, summaries: Mapping[str, Summary], level: float, most: int) -> list[str]:
    """Paragraphs on fits that differ only in their priors: the model, at `most` so many priors, and the computation."""
    spec, several = design.spec, len(summaries) > 1
    study = [
        *_regression(spec, design),
        *_exposures(design),
        *_covariates(design),
        *_shrunk(design),
        *_rows(spec, design.flow),
        *imputation_sentences(design),
    ]
    study += design_sentences(design)
    priors = []
    for label, summary in list(summaries.items())[:most]:
        lead = f"In the model {label}, " if several and label != summary.prior else ""
        text = " ".join(prior_sentences(summary))
        priors.append(lead + text[0].lower() + text[1:] if lead else text)
    if len(summaries) > most:
        priors.append(f"The priors of the other {len(summaries) - most:,} models are in their specs.")
    wide = dict.fromkeys(wide_priors(summary.spec) for summary in summaries.values())
    shared = list(wide) if len(wide) == 1 else ["The priors of the other coefficients differ by model; see each spec."]
    return [" ".join(study), *priors, " ".join(filter(None, [*shared, *_computation(summaries, level)]))]


def _regression(spec: Spec, design: Design) -> Iterator[str]:
    outcome, flow = spec.outcome, design.flow
    name = f"the outcome {spec.named(outcome.column)}" + f" (an event being the value {flow.event})" * bool(flow.event)
    if outcome.transform in TRANSFORMS:
        name = f"the {TRANSFORMS[outcome.transform]} of {name}"
    exposures = counted(len({term.column for term in design.exposures}), "exposure")
    yield (
        f"We related {name} to {exposures} in one Bayesian hierarchical {design.model.family.regression} "
        "(MacLehose et al., 2007)."
    )
    if outcome.matched_set:
        yield f"The likelihood was conditional on the {number(flow.sets or 0)} matched sets in {outcome.matched_set}."
    if outcome.person_time:
        yield f"The logarithm of {outcome.person_time} was the offset."
    if outcome.dispersion not in (None, 1):
        yield f"To allow for overdispersion, the log likelihood was divided by {outcome.dispersion:g}."
    if outcome.time:
        start = f" from {outcome.entry}" if outcome.entry else ""
        strata = f", and a separate baseline hazard for each level of {series(outcome.strata)}" * bool(outcome.strata)
        yield f"Follow-up ran{start} to the column {outcome.time}."
        yield f"We used the partial likelihood, with Efron's rule for ties{strata}."


def _exposures(design: Design) -> Iterator[str]:
    kinds = {term.column: term.kind for term in design.exposures}
    codings: dict[str, list[str]] = {}
    for entry in design.spec.exposures:
        for column in entry.columns:
            codings.setdefault(_exposure_coding(entry, kinds.get(column) == "flag"), []).append(column)
    for coding, columns in codings.items():
        which = "each exposure" if len(codings) == 1 else series(map(design.spec.named, columns), 8)
        yield f"We entered {which} {coding}."
    counted_in = {term.column for term in design.exposures if term.joint_weight}
    if any(entry.type == "categorical" and counted_in.intersection(entry.columns) for entry in design.spec.exposures):
        yield "In joint effects, a categorical exposure went from its lowest level to its highest."
    if unordered := [column for column in kinds if column not in counted_in]:
        yield f"Joint effects left out {series(unordered, 8)}, whose levels had no known order."
    if design.classes:
        members = {label: {design.exposures[j].column for j in places} for label, places in design.classes.items()}
        sizes = (f"{label} ({len(columns)})" for label, columns in members.items())
        yield f"The classes of exposure were {series(sizes)}."


def _exposure_coding(entry: Exposures, flag: bool) -> str:
    if entry.type == "categorical":
        return "as categories, each compared with a reference"
    if isinstance(cuts := entry.categories, list):
        return f"in groups that start at {series(map(plain, cuts))}, each compared with the lowest" + _detection(entry)
    if entry.categories:
        return f"in {entry.categories} quantile groups, each compared with the lowest" + _detection(entry)
    if flag:
        return "as 0 or 1" + _detection(entry)
    if entry.quantiles:
        return f"as a score of {entry.quantiles} quantile groups, with effects per group" + _detection(entry)
    scale = entry.scale or "sd"
    step = SCALES[scale] if isinstance(scale, str) else f"per {plain(scale)} units"
    form = f"by the {TRANSFORMS[entry.transform]}" if entry.transform in TRANSFORMS else "linearly"
    if entry.curved:
        of = f" of its {TRANSFORMS[entry.transform]}" if entry.transform in TRANSFORMS else ""
        form = f"as a natural cubic spline{of} with {entry.spline} degrees of freedom and knots at quantiles"
    on = " on that scale" * (entry.transform in TRANSFORMS)
    if scale == "none" and entry.transform in PER_UNIT:
        step, on = f"per {PER_UNIT[entry.transform]}", ""
    return f"{form}, with effects {step}{on}{_detection(entry)}"


def _detection(coding: Coding) -> str:
    steps = []
    if (rule := coding.detection) and rule.substitute:
        steps.append(f"values below the detection limit were {SUBSTITUTES[rule.substitute]}")
    if rule and rule.above:
        steps.append(f"values above the upper limit were {SUBSTITUTES[rule.above]}")
    if coding.divide_by:
        steps.append(f"values were {'then ' * bool(steps)}divided by {coding.divide_by}")
    return f" ({'; '.join(steps)})" * bool(steps)


def _covariates(design: Design) -> Iterator[str]:
    references = {term.column: term.reference for term in design.covariates}
    adjusted = [each for each in design.spec.covariates if each.column in references]
    described = []
    for each in adjusted:
        details = [
            each.type == "categorical" and f"categorical with reference {references.get(each.column)}",
            TRANSFORMS.get(each.transform or ""),
            each.curved and f"natural cubic spline with {each.spline} degrees of freedom",
        ]
        detail = ", ".join(str(found) for found in details if found)
        described.append(design.spec.named(each.column) + f" ({detail})" * bool(detail) + _detection(each))
    yield f"We adjusted for {series(described, 40)}." if described else "There were no covariates."


def _shrunk(design: Design) -> Iterator[str]:
    spec, surface = design.spec, design.surface
    if surface.curves:
        yield "Each curve was split into its straight line, which had the prior of the effects, and penalised bends."
    if pairs := spec.interactions:
        kinds = {"all": "all pairs", "within": "pairs within a class", "between": "pairs from different classes"}
        which = kinds[pairs] if isinstance(pairs, str) else series((" with ".join(pair) for pair in pairs), 8)
        yield f"We added {counted(len(surface.pairs), 'product')} of centred exposures ({which})."
    if modifier := surface.modifier:
        also = ", as were the covariates' coefficients" * any(term.derived for term in design.covariates)
        how = "change linearly with" if modifier.numeric else "differ by"
        yield f"The exposures' linear effects were allowed to {how} {spec.named(modifier.name)}{also}."
    if spec.shrunk_prior:
        typical = series(f"{short(value)} for {kind}" for kind, value in spec.shrunk_prior if value)
        yield (
            "These further terms were shrunk toward zero by Student's t priors with 2 degrees of freedom, whose "
            f"squared scales were learned from the data (prior means per standard deviation: {typical})."
        )


def _rows(spec: Spec, flow: Flow) -> Iterator[str]:
    if spec.derived:
        yield f"We defined {series((f'{name} as {formula}' for name, formula in spec.derived.items()), 40)}."
    if spec.filter:
        yield f"We included {flow.unit} if {series(_test(test, spec) for test in spec.filter)}."
    if spec.missing_codes:
        yield "Codes for missing values were read as missing."
    events = "" if flow.events is None else f", with {counted(flow.events, 'event')}"
    read, used = number(flow.rows_read), number(flow.rows_used)
    if flow.dropped:
        reasons = series(f"{number(each.rows)} ({each.reason})" for each in flow.dropped)
        yield f"Of {read} {flow.unit}, {used} were analysed{events}. We excluded {reasons}."
    else:
        yield f"All {used} {flow.unit} were analysed{events}."
    if spec.min_cell:
        yield f"We masked counts from 1 to {spec.min_cell - 1:,}, and numbers that would reveal them."


def _test(test: Condition | AnyOf, spec: Spec) -> str:
    if isinstance(test, AnyOf):
        return f"either {' or '.join(_test(each, spec) for each in test.any)}"
    parts = []
    for key, value in test:
        if key == "missing" and value is not None:
            parts.append("was missing" if value else "was not missing")
        elif key != "column" and value is not None:
            values = ", ".join(map(plain, value if isinstance(value, list) else [value]))
            parts.append(f"{TESTS.get(key, 'was ' + key.replace('_', ' '))} {values}")
    return f"{spec.named(test.column)} {series(parts)}"


def _computation(summaries: Mapping[str, Summary], level: float) -> Iterator[str]:
    fits, runs = list(summaries.values()), [summary.diagnostics for summary in summaries.values()]
    first, chains, draws = fits[0], _span([run.chains for run in runs]), _span([run.draws for run in runs])
    each = series(["model"] * (len(fits) > 1) + ["copy"] * (first.data.copies > 1))
    yield (
        f"We sampled the posterior by Markov chain Monte Carlo in coexpo {first.provenance.version}, with {chains} "
        f"chain{'s' * (chains != '1')} of {draws} draws after warm-up{f' for each {each}' * bool(each)}."
    )
    measure = "percent changes in the outcome's geometric mean" if first.log_base else f"{first.measure}s"
    rhats, sizes = (
        [run.max_rhat for run in runs if run.max_rhat],
        [run.min_ess_bulk for run in runs if run.min_ess_bulk],
    )
    if rhats and sizes:
        yield f"The highest R-hat was {max(rhats):.3f}, and the lowest effective sample size was {min(sizes):,.0f}."
    if unconverged := [label for label, summary in summaries.items() if not summary.diagnostics.converged]:
        yield f"THE CHAINS DID NOT CONVERGE{f' for {series(unconverged)}' * (len(fits) > 1)}."
    yield (
        f"We report {measure} as posterior medians with {percent(level)} equal-tailed credible intervals. "
        "Joint effects are sums of effects, taken draw by draw. For comparison we fitted the same data by maximum "
        "likelihood, one exposure at a time and all together, with Wald intervals"
        + " from design-based variances" * bool(first.data.survey)
        + " from cluster-robust variances" * bool(first.data.groupings)
        + " pooled by Rubin's rules" * (first.data.copies > 1)
        + "."
    )


def _span(counts: Sequence[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
