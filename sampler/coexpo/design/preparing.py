"""Preparing a design from a table and a spec."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coexpo.design import masking
from coexpo.design.codebook import with_labels
from coexpo.design.derived import with_derived
from coexpo.design.design import Design
from coexpo.design.findings import Findings
from coexpo.design.groupings import with_groupings
from coexpo.design.imputation.imputing import Imputation
from coexpo.design.lookup import shown
from coexpo.design.matrix import DesignMatrix, moderate
from coexpo.design.precheck import Prechecked, check_size, plan
from coexpo.design.resolving import with_limits, with_priors, with_sampling_design, with_variables
from coexpo.design.rows import Remaining
from coexpo.design.selection import Variable, select
from coexpo.design.shrunk_terms import add_shrunk_terms
from coexpo.design.survey import SurveySample
from coexpo.design.terms.building import spread_of
from coexpo.design.terms.modifier import check_sizes
from coexpo.design.validation import missing_codes, repeated_rows, sparse_data, survey_columns
from coexpo.design.validation.collinearity import duplicates
from coexpo.errors import remedy
from coexpo.families.base import Family, Rows
from coexpo.numerics.arrays import Floats, sorted_with
from coexpo.schemas.design import Flow, Spread, Term
from coexpo.spec.spec import Spec, parse_spec
from coexpo.table.description import Profile
from coexpo.table.stored import Table, in_threads
from coexpo.wording import quoted

RESERVED = ("chain", "draw", "intercept")
GIBBS_RATIO = 1e5


def prepare(table: Table, spec: Spec | Mapping[str, Any], accepted: bool = False) -> Design:
    """Build the design, or raise an InputError with every fault that can be found. `Findings` explains `accepted`."""
    spec, findings = parse_spec(spec).seeded(), Findings(accepted)
    description = (table := with_derived(table, spec, findings)).description
    selection = select(spec, {profile.name: None for profile in description.columns}, findings)
    missing_codes.for_all_columns(table, spec, selection, findings)
    used = [*selection.modelled, *(variable for tests in selection.filter for variable in tests)]
    spec = with_labels(spec, description, (variable.name for variable in used))
    remaining = Remaining(table, selection, labels := spec.labels, findings)
    survey = spec.survey and SurveySample(spec.survey, remaining, findings)
    profiles = _profiles(remaining, findings)
    decided = plan(spec, description, selection, lambda variable: profiles[variable.name], findings)
    if not (decided.sound and decided.family):
        findings.stop_if_faulty()
    assert decided.family
    family = decided.family
    never_imputed = selection.design + [v for v in decided.terms if spec.missing != "impute" or v.modifier]
    remaining.drop_incomplete([v for v in never_imputed if profiles[v.name].missing])
    study = remaining.study(family, decided.event, spec.outcome.transform)
    if not _informative(study, remaining, family, findings):
        findings.stop_if_faulty()
    study, surveyed = survey.attached(study) if survey else (study, None)
    study, groupings, grouped = with_groupings(study, remaining, findings)
    _codes_beside_the_terms(remaining, bool(decided.event), findings)
    outcome = _outcome_spread(remaining, study, family, findings)
    imputation = Imputation(table, decided.terms, study, spec, findings)
    if imputation.gaps:  # what is too large is refused before the work is spent
        widths = [v.width(profiles[v.name].distinct if v.categorical else None) for v in decided.terms]
        check_size(spec, decided.terms, widths, decided.pairs, imputation.copies, findings)
        remaining.copies = imputation.copies
        remaining.missing |= {gaps.name: int(gaps.missing.sum()) for gaps in imputation.gaps if gaps.missing.any()}
    spec = spec.replace(imputed_copies=imputation.copies if imputation.gaps else None)
    matrix = DesignMatrix(imputation, imputation.run(), findings)
    k, before = matrix.width("exposures"), len(findings.faults)
    _, room = check_size(spec, decided.terms, matrix.widths, decided.pairs, remaining.copies, findings)
    _lost_levels(matrix, profiles, findings)
    if len(findings.faults) > before:
        findings.stop_if_faulty()
    made = matrix.fill()
    design_columns = survey_columns.design_columns(description, spec.survey, findings)
    if spec.random_intercepts != [] and not findings.faults:
        copied = not groupings and repeated_rows.duplicated(matrix.first, matrix.x[0], findings)
        if not (copied or (spec.survey and spec.survey.given("psu", "replicates"))):
            repeated_rows.in_rows(
                table,
                matrix.first,
                selection.design + decided.terms,
                design_columns + [v.name for v in selection.survey],
                findings,
            )
    findings.stop_if_faulty()
    if spec.sampling.kernel == "gibbs":
        _suits_gibbs(matrix.x[0][:, :k], findings)

    duplicates(_named_apart(made, ()), matrix.x[0], findings)
    surface, groups, made = add_shrunk_terms(matrix, made, decided.pairs)
    spec = with_variables(spec, decided, matrix.resolved()).replace(sampling=with_limits(spec, room))
    made = [term if term.derived else term.model_copy(update={"label": labels.get(term.column)}) for term in made]
    spec, model = with_priors(spec, matrix, _named_apart(made, ())[:k], groups, outcome.sd if outcome else None)
    spec, model = with_sampling_design(
        spec, model, [each.name for each in groupings], outcome.sd if outcome else None, findings
    )
    terms, covariates = _named_apart(made, tuple(model.hyperparameters)), model.layout["covariates"].start
    mask = masking.Mask(model.copies[0], terms, spec.min_cell)
    undirected = mask.undirected(terms)
    sparse_data.thin_terms(undirected[:k], undirected[covariates:], len(matrix.first.y), findings)
    flow = _flow(remaining, matrix.first, family, decided, profiles[selection.design[0].name])
    if surveyed:
        effect = np.mean([each.design_effects[:k] for each in model.adjustments])
        surveyed = surveyed.model_copy(update={"design_effect": float(effect)})
    flow = flow.model_copy(update={"survey": surveyed, "groupings": grouped, "unit": spec.unit})
    findings.stop_if_faulty()
    encoded = tuple(matrix.encoded[start] for start in sorted(matrix.encoded))
    cautions, unused = tuple(dict.fromkeys(findings.cautions)), tuple(design_columns)
    source = description.data_hash, description.reading
    described = model, spec, terms, flow, cautions, *source, outcome, unused
    whole = Design(*described, mask, encoded, surface, groupings, imputation.gaps)
    return whole.masked(mask)


def _profiles(remaining: Remaining, findings: Findings) -> dict[str, Profile]:
    """The modelled columns' profiles, made again where the spec changes the rows or the values."""
    stored = {profile.name: profile for profile in remaining.table.description.columns}
    all_rows = len(remaining.rows) == remaining.table.description.rows

    def profile(variable: Variable) -> tuple[Profile, Findings]:
        own = Findings()
        if all_rows and not variable.recoded and stored[variable.name].type != "date":
            return stored[variable.name], own
        return remaining.column(variable, own).profile(remaining.rows), own

    profiles = {}
    for made, own in in_threads(profile, remaining.selection.modelled, len(remaining.rows)):
        profiles[made.name] = made
        findings.extend(own)
    return profiles


def _lost_levels(matrix: DesignMatrix, profiles: dict[str, Profile], findings: Findings) -> None:
    """A level of the modifier that passes the filter must not vanish with its incomplete rows."""
    for variable in matrix.variables:
        if variable.modifier and variable.categorical:
            kept = {level.value for level in matrix.levels[variable.name].terms}
            lost = (level for level in profiles[variable.name].levels if level.value not in kept)
            check_sizes(variable, [level.model_copy(update={"count": 0}) for level in lost], findings)


def _informative(study: Rows, remaining: Remaining, family: Family, findings: Findings) -> bool:
    """Whether the outcome varies in every copy, once rows have been dropped."""
    for copy in range(remaining.copies):
        y = study.y[study.copy == copy]
        timed = study.time is not None or study.person_time is not None
        if len(y) < 2 or (y.max() == y.min() and not (timed and y[0] > 0)):
            lost = "; ".join(f"{step.reason}: {step.rows:,}" for step in remaining.dropped)
            worst = max(remaining.missing, key=remaining.missing.__getitem__, default=None)
            cause = f"The outcome has only one value in the {len(y):,} rows that are used"
            cause = cause if len(y) > 1 else "Too few rows are left to fit"
            cause += f" in imputed copy number {copy + 1}" * (remaining.copies > 1)
            cause += f" (rows dropped for {lost})" * bool(lost)
            advice = worst and f"The most values are missing in {quoted(worst)}; consider leaving it out."
            findings.fault("constant_outcome", "/outcome", f"{cause}.", advice or "Check the outcome and its event.")
            return False
    return True


def _codes_beside_the_terms(remaining: Remaining, event: bool, findings: Findings) -> None:
    measured = ["time", "entry", "person_time", *["column"] * (not event)]
    for variable in remaining.selection.design:
        if variable.role in measured and all(fault.pointer != variable.pointer for fault in findings.faults):
            column = remaining.column(variable)
            missing_codes.undeclared(variable, column, np.sort(column.values), findings)


def _outcome_spread(remaining: Remaining, study: Rows, family: Family, findings: Findings) -> Spread | None:
    if not family.measured:
        return None
    ordered, weights = sorted_with(study.y, study.weight)
    return spread_of(ordered, weights) if moderate(remaining.selection.design[0], ordered, findings) else None


def _suits_gibbs(exposures: Floats, findings: Findings) -> None:
    """That kernel's draws are not tested, so nothing would correct the rounding errors in its matrices."""
    ranges = np.ptp(exposures, axis=0)
    if ranges.max() > GIBBS_RATIO * ranges[ranges > 0].min(initial=np.inf):
        detail = f"The exposures' sizes differ too much for Gibbs. Scale them, or {remedy('sampling.kernel', 'auto')}."
        findings.fault("unsuitable_kernel", "/sampling/kernel", detail)
        findings.stop_if_faulty()


def _named_apart(terms: list[Term], hyperparameters: tuple[str, ...]) -> tuple[Term, ...]:
    """Terms whose names differ from each other and from the draws' other columns."""
    taken, named = {*RESERVED, *hyperparameters}, []
    for term in terms:
        name = term.name
        while name in taken:
            name += " (column)"
        taken.add(name)
        named.append(term if name == term.name else term.model_copy(update={"name": name}))
    return tuple(named)


def _flow(remaining: Remaining, first: Rows, family: Family, decided: Prechecked, outcome: Profile) -> Flow:
    time = first.person_time if first.time is None else first.time - (0 if first.entry is None else first.entry)
    return Flow(
        rows_read=remaining.read,
        dropped=remaining.dropped,
        rows_dropped=remaining.read - len(first.y),
        rows_used=len(first.y),
        missing=remaining.missing,
        events=None if family.measured else int(first.y.sum()),
        event=" or ".join(shown(level) for level in outcome.levels if level.value in (decided.event or ())) or None,
        sets=None if first.group is None else len(np.unique(first.group)),
        person_time=None if time is None else time.sum(),
        copies=remaining.copies,
    )
