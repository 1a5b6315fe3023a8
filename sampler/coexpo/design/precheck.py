"""All that can be decided, or found wrong, from the columns' profiles alone."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import NamedTuple

from coexpo import limits
from coexpo.design import defaults, derived
from coexpo.design.findings import Findings
from coexpo.design.groupings import one_group
from coexpo.design.lookup import listing
from coexpo.design.priors import Effect, resolve_prior
from coexpo.design.selection import Selection, Variable, select
from coexpo.design.survey import check_weights
from coexpo.design.terms.building import enough_values
from coexpo.design.terms.interactions import interacting, with_bends
from coexpo.design.terms.modifier import check_sizes
from coexpo.design.validation import column_types, repeated_rows
from coexpo.design.validation.missing_codes import as_missing
from coexpo.errors import InputError, remedy
from coexpo.families import FAMILIES
from coexpo.families.base import Family
from coexpo.schemas.design import Size
from coexpo.spec.base import pointer
from coexpo.spec.spec import Spec
from coexpo.table.description import Description, Profile
from coexpo.wording import plain, quoted

OUTCOME_KEYS = ("time", "matched_set", "person_time", "entry", "strata", "dispersion", "event", "transform")
"""In the order in which they tell the family."""
IMPUTATION_COLUMNS = (".imp", "_imputation_", "imputation_", "_mi_m", "_mj")


class Prechecked(NamedTuple):
    """`terms` are those with no fault. `sound` says that the outcome and the columns beside it have none.

    `pairs` are the exposures to multiply.
    """

    family: Family | None
    event: list[int | float | str] | None
    terms: list[Variable]
    sound: bool
    pairs: list[tuple[str, str]]


def precheck(description: Description, spec: Spec, accepted: bool = False) -> Size:
    """Raise an InputError with every fault that shows in a table's description, or else say how large the design is.

    Values are not judged in a column that a filter, missing codes, a detection rule or imputation would change.
    """
    description = derived.described(description, spec, findings := Findings(accepted))
    profiles = {profile.name: profile for profile in description.columns}
    selection = select(spec, profiles, findings)

    def known(variable: Variable) -> Profile | None:
        changed = (
            spec.filter or spec.survey or spec.imputation or variable.recoded or variable.name in (spec.derived or ())
        )
        return (
            None
            if changed or (profiles[variable.name].type == "date" and variable.role in ("time", "entry"))
            else profiles[variable.name]
        )

    planned = plan(spec, description, selection, known, findings)
    decided = {variable.name: variable for variable in planned.terms}
    terms, widths = [decided.get(variable.name, variable) for variable in selection.terms], []
    for variable in terms:
        part, profile = variable.coding, profiles[variable.name]
        is_categorical = part.type == "categorical" or part.categorical_keys() or profile.type == "text"
        widths.append(variable.width(max(2, profile.distinct or 2) if is_categorical else None))
    copies = (profiles[selection.imputation.name].distinct or 1) if selection.imputation else 1
    columns, _ = check_size(spec, terms, widths, planned.pairs, copies, findings)
    if not findings.faults:
        repeated_rows.in_description(description, spec, selection, findings)
    findings.stop_if_faulty()
    if _surely_imputes(spec, selection, description):
        copies = spec.imputed_copies or defaults.IMPUTED_COPIES
        return Size(copies * description.rows, columns, copies)
    return Size(description.rows, columns, copies)


def _surely_imputes(spec: Spec, selection: Selection, description: Description) -> bool:
    strays = {p.name: p.stray.count / (description.rows - p.missing) for p in description.columns if p.stray}
    rules = ((v.detection.substitute, strays.get(v.name, 0)) for v in selection.terms if v.detection)
    many = any(way == "impute" or (not way and share > defaults.MOST_SUBSTITUTED) for way, share in rules)
    return not spec.imputation and (spec.missing == "impute" or many)


def plan(
    spec: Spec,
    description: Description,
    selection: Selection,
    profile_of: Callable[[Variable], Profile | None],
    findings: Findings,
) -> Prechecked:
    """Decide the family, the event and each term's type. `profile_of` gives None for a column that is not yet known."""
    profiles: dict[str, Profile] = {}
    by_entry: dict[str, list[Profile]] = {}
    for variable in selection.modelled:
        if (profile := profile_of(variable)) and column_types.usable(variable, profile, findings):
            profiles[variable.name] = profile
            by_entry.setdefault(variable.pointer, []).append(profile)
    for at, named_there in by_entry.items() if spec.missing == "error" else ():
        column_types.complete(at, named_there, findings)
    terms = [
        v
        for each in selection.terms
        if each.name in profiles and (v := column_types.coded(each, profiles[each.name], findings))
    ]
    pairs = interacting(spec, selection.terms, findings)
    paired = {name for pair in pairs for name in pair}
    terms = [with_bends(v, profiles[v.name].distinct) if v.name in paired else v for v in terms]
    terms = [v for v in terms if not v.coding.spline or enough_values(v, profiles[v.name].distinct or 99, findings)]
    for variable in terms:
        if variable.modifier and variable.categorical and not spec.imputation:
            check_sizes(variable, profiles[variable.name].levels, findings)
    own = Findings()
    outcome = next((v for v in selection.design if v.role == "column" and v.name in profiles), None)
    family, event = _family(spec, profiles[outcome.name] if outcome else None, own), None
    if family:
        _outcome_keys(spec, family, own)
        _family_keys(spec, family, findings)
        if outcome:
            event = _outcome(spec, family, outcome, profiles[outcome.name], own)
    for variable in selection.design:
        profile = profiles.get(variable.name) if variable.role in ("person_time", "time", "entry") else None
        if profile and column_types.numeric(variable, profile, own) and variable.role == "person_time":
            _not_negative(variable, profile, "person-time", own)
    column_types.dated(selection.design, description, own)
    _prior_names(spec, family, selection, findings)
    _pooled_by_mistake(spec, description, selection, findings)
    _sampling_design(description, selection, own)
    findings.extend(own)
    named = 1 + len(spec.outcome.given("person_time", "matched_set", "time", "entry")) + len(spec.outcome.strata)
    named += sum(variable.role == "random_intercepts" for variable in selection.design)
    sound = not own.faults and sum(v.name in profiles for v in selection.design) == named
    return Prechecked(family, event, terms, sound, pairs)


def _family(spec: Spec, profile: Profile | None, findings: Findings) -> Family | None:
    if spec.family:
        return FAMILIES[spec.family]
    if keys := spec.outcome.given(*OUTCOME_KEYS):
        return _family_with(keys[0])
    if profile is None:
        return None
    if not (family := likely_family(profile)):
        counts, score = (remedy("family", _first_family(kind).name) for kind in ("count", "measurement"))
        detail = (
            f"{quoted(profile.name)} has just the whole numbers {listing(profile.levels)}, so say what it is: "
            f"{counts} for counts, {score} for a score, or {remedy('outcome.event')} for cases. "
            f"If one is a code for missing, {as_missing(profile.name, [profile.maximum])}."
        )
        findings.fault("ambiguous_family", "/family", detail)
    return family


def likely_family(profile: Profile) -> Family | None:
    """The family that an outcome's values suggest. A few whole numbers could be anything."""
    if (profile.distinct or 3) <= 2 or (profile.type == "text" and profile.levels):
        return _first_family("event")
    few = profile.type == "numeric" and profile.whole and (profile.distinct or 21) <= 20
    return None if few else _first_family("measurement")


def _first_family(outcome: str) -> Family:
    return next(family for family in FAMILIES.values() if family.outcome == outcome)


def _family_with(key: str) -> Family:
    return next(family for family in FAMILIES.values() if key in family.keys)


def _outcome_keys(spec: Spec, family: Family, findings: Findings) -> None:
    given = spec.outcome.given(*OUTCOME_KEYS)
    for key in given:
        if key not in family.keys or (key == "event" and family.outcome == "count" and not spec.outcome.person_time):
            advice = f"{remedy(f'outcome.{key}', action='remove')}, or {remedy('family', _family_with(key).name)}."
            detail = f'The {family.name} family has no use for "{key}". {advice}'
            findings.fault("unused_key", f"/outcome/{key}", detail)
    for key in family.needs:
        if key not in given:
            detail = f"The {family.name} family needs another column. {remedy(f'outcome.{key}')}."
            findings.fault("missing_key", "/outcome", detail)


def _family_keys(spec: Spec, family: Family, findings: Findings) -> None:
    if spec.intercept_prior and not family.level:
        findings.fault("unused_key", "/intercept_prior", f"The {family.name} family has no intercept. Remove this.")
    for other in (each.parameter for each in FAMILIES.values()):
        if other and other != family.parameter and getattr(spec, other.key):
            detail = f"The {family.name} family has no {other.title}. Remove this."
            findings.fault("unused_key", pointer(other.key), detail)
    for key in () if family.noise else spec.given("survey", "random_intercepts"):
        detail = (
            f"A {family.regression} compares rows only within each {family.groups}, which allows for all that "
            "they share."
        )
        findings.fault("unused_key", pointer(key), detail, f"{remedy(key, action='remove')}.")
    if spec.survey and spec.outcome.dispersion not in (None, 1):
        detail = f"A survey's variances allow for overdispersion. {remedy('outcome.dispersion', action='remove')}."
        findings.fault("unused_key", "/outcome/dispersion", detail)
    if spec.sampling.kernel == "gibbs" and family.gibbs and not family.measured and not find_spec("polyagamma"):
        detail = f"This Gibbs kernel needs the package polyagamma. Install it, or {remedy('sampling.kernel', 'auto')}."
        findings.fault("unsuitable_kernel", "/sampling/kernel", detail)
    if spec.sampling.kernel == "gibbs" and not family.gibbs:
        detail = f"The {family.name} family has no Gibbs kernel. {remedy('sampling.kernel', 'auto')}."
        findings.fault("unsuitable_kernel", "/sampling/kernel", detail)


def _outcome(
    spec: Spec, family: Family, variable: Variable, profile: Profile, findings: Findings
) -> list[int | float | str] | None:
    kind = family.outcome
    if kind == "count" and "event" in family.allows and spec.outcome.person_time and _is_status(spec, profile):
        kind = "event"
    elif kind == "count" and spec.outcome.person_time and spec.outcome.event is not None:
        detail = f'{quoted(profile.name)} holds counts, which have no "event". Remove it.'
        findings.fault("unused_key", "/outcome/event", detail)
    # With a time at risk, it is possible that every row has an event.
    timed = spec.outcome.time or spec.outcome.person_time
    if (not timed or profile.maximum == 0) and not column_types.varies(variable, profile, findings):
        return None
    if kind == "event":
        if profile.stray and not _names_a_word(spec.outcome.event, profile):
            column_types.numeric(variable, profile, findings)
            return None
        return column_types.event_of(variable, spec.outcome.event, profile, findings)
    if column_types.numeric(variable, profile, findings):
        if kind == "measurement":
            column_types.in_domain(variable, profile, spec.outcome.transform, findings)
        else:
            _not_negative(variable, profile, "a count", findings)
            if (profile.maximum or 0) > limits.COUNT:
                detail = f"{quoted(profile.name)} has a count of over {limits.COUNT:,}, the limit. Check the column."
                findings.fault("extreme_values", "/outcome", detail)
            if not profile.whole:
                detail = (
                    f"{quoted(profile.name)} has values that are not whole numbers, so it is not a count. For rates, "
                    f"give the counts as the outcome, and {remedy('outcome.person_time')} for the denominators."
                )
                findings.fault("not_a_count", "/outcome", detail)
    return None


def _is_status(spec: Spec, profile: Profile) -> bool:
    """Whether the outcome of a study of rates is each person's status. Twenty counts are never all 1 or 2."""
    labelled = profile.type == "text" or any(level.label for level in profile.levels)
    if spec.outcome.event is not None:
        return labelled or (profile.distinct or 4) <= 3
    one_or_two = [level.value for level in profile.levels] == [1, 2]
    many = sum(level.count for level in profile.levels) >= 20
    return profile.type == "text" or (labelled and profile.distinct == 2) or (one_or_two and many)


def _names_a_word(event: object, profile: Profile) -> bool:
    """Unless the event is itself a word, words among an outcome's numbers must not pass for non-cases."""
    wanted = event if isinstance(event, list) else [event]
    return any(isinstance(level.value, str) and level.value in wanted for level in profile.levels)


def _not_negative(variable: Variable, profile: Profile, what: str, findings: Findings) -> None:
    if (low := profile.minimum or 0) < 0:
        detail = (
            f"{quoted(profile.name)} is {plain(low)} in data row {profile.minimum_row:,}, and {what} "
            f"cannot be negative. Correct it or, if it is a code for missing, {as_missing(profile.name, [low])}."
        )
        findings.fault("negative_value", variable.pointer, detail)


def _prior_names(spec: Spec, family: Family | None, selection: Selection, findings: Findings) -> None:
    for path, width in {(): spec.prior, **spec.prior.beliefs}.items() if family else ():
        wrong, right = ("difference", "ratio") if family and family.ratio else ("ratio", "difference")
        if width.given(f"{wrong}_range") and (wrong == "difference" or spec.outcome.transform != "log"):
            detail = f"This outcome has {right}s, not {wrong}s. {remedy('.'.join(['prior', *path, right]) + '_range')}."
            findings.fault("wrong_range", pointer("prior", *path, f"{wrong}_range"), detail)
    exposures = [Effect(v.name, v.name, v.coding.classes) for v in selection.terms if v.role == "exposures"]
    if exposures:
        try:
            resolve_prior(spec.prior, exposures)
        except InputError as error:
            findings.faults += error.faults


def _pooled_by_mistake(spec: Spec, description: Description, selection: Selection, findings: Findings) -> None:
    """Imputed copies that are taken for more people give intervals that are far too narrow."""
    filtered = {variable.name for tests in selection.filter for variable in tests}
    for profile in description.columns if not spec.imputation else ():
        numbers_copies = profile.name.casefold() in IMPUTATION_COLUMNS and (profile.distinct or 0) > 1
        if numbers_copies and profile.name not in filtered:
            cause = f"The table has a column {quoted(profile.name)}, so it seems to hold imputed copies of each row."
            advice = f"{remedy('imputation', profile.name)} to pool them, or choose one with a filter on that column."
            findings.fault("undeclared_imputation", "/imputation", cause, advice)


def _sampling_design(description: Description, selection: Selection, findings: Findings) -> None:
    profiles = (
        {profile.name: profile for profile in description.columns} if selection.survey or selection.groupings else {}
    )
    for variable in selection.survey:
        if variable.role in ("weights", "replicates"):
            check_weights(variable, profiles[variable.name], findings)
    if (count := sum(v.role == "replicates" for v in selection.survey)) == 1 or count > limits.REPLICATES:
        findings.fault(
            "invalid_value", "/survey/replicates", f"Give from 2 to {limits.REPLICATES:,} replicate weights."
        )
    if len(selection.groupings) > limits.GROUPINGS:
        findings.fault("unsuitable_groups", "/random_intercepts", f"A model may have {limits.GROUPINGS} groupings.")
    for name, variables in selection.groupings.items():
        if all(profiles[variable.name].distinct == 1 for variable in variables):
            one_group(name, findings)


def check_size(
    spec: Spec,
    terms: Sequence[Variable],
    widths: Sequence[int],
    pairs: Sequence[tuple[str, str]],
    copies: int,
    findings: Findings,
) -> tuple[int, int]:
    """Hold a model to the limits. Return the most columns that it has, and the most draws that a chain may keep."""
    width = {variable.name: count for variable, count in zip(terms, widths, strict=True)}
    exposures, covariates = (
        sum(width[v.name] for v in terms if v.role == role) for role in ("exposures", "covariates")
    )
    by = sum(1 if v.coding.spline else max(width[v.name], 1) for v in terms if v.modifier)
    covariates += by * sum(width[v.name] for v in terms if v.role == "covariates" and not v.modifier)
    products = sum(width.get(first, 0) * width.get(second, 0) for first, second in pairs)
    shrunk = products + by * exposures + sum((v.coding.spline or 1) - 1 for v in terms if v.role == "exposures")
    if products > limits.PRODUCTS:
        detail = f"These make more than {limits.PRODUCTS:,} products, the limit. Name fewer pairs, or pairs of classes."
        findings.fault("too_many_terms", "/interactions", detail)
    elif shrunk > limits.SHRUNK_TERMS:
        detail = f"The curves, products and modifier make {shrunk:,} terms, and the limit is {limits.SHRUNK_TERMS:,}."
        findings.fault("too_many_terms", "/exposures", detail, "Use fewer curves, pairs or levels.")
    for key, count, most in (("exposures", exposures, limits.EXPOSURES), ("covariates", covariates, limits.COVARIATES)):
        if count > most:
            detail = f"These make {count:,} terms, and the limit is {most:,}. Use fewer."
            findings.fault("too_many_terms", pointer(key), detail)
    columns, variances = exposures + shrunk + covariates, exposures if spec.prior.variance_by == "exposure" else 1
    room = limits.DRAWN_VALUES // (spec.sampling.chains * copies * (columns + variances + 5))
    for key in spec.sampling.given("draws", "max_draws"):
        if getattr(spec.sampling, key) > room:
            detail = f"With this many chains and terms, the limit is {room:,} draws a chain. Ask for fewer."
            findings.fault("too_many_draws", pointer("sampling", key), detail)
    return columns, min(room, limits.DRAWS)
