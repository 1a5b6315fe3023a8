"""From a spec's prior to numbers. It needs no table, so a prior can be previewed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from coexpo.design import defaults
from coexpo.design.findings import Findings
from coexpo.design.lookup import matches, no_match
from coexpo.errors import refusal, remedy
from coexpo.numerics.arrays import Floats
from coexpo.numerics.distributions import Beta, Gamma, InverseGamma
from coexpo.priors.effects import EffectPrior, SecondStage
from coexpo.priors.models import PRIORS
from coexpo.spec.base import pointer
from coexpo.spec.prior import AlphaBeta, Belief, MeanVariance, Moments, Prior, SecondStageTerm, ShapeScale
from coexpo.wording import listed, quoted

Z95 = 1.96
WIDTHS = "variance", "ratio_range", "difference_range"
ALIKE_UNITS = 4


class Effect(NamedTuple):
    """What a prior needs to know of one exposure term. `sd` is its SD or, if it is `two_valued`, their distance."""

    name: str
    column: str
    classes: Sequence[str] = ()
    flag: bool = False
    two_valued: bool = False
    sd: float = 1.0


def resolve_prior(prior: Prior, effects: Sequence[Effect], spread: float | None = None) -> tuple[Prior, EffectPrior]:
    """The prior with every default filled in and every distribution by its parameters, and the same as numbers.

    `spread` is the standard deviation of a Gaussian outcome. Resolving the resolved prior changes nothing.
    """
    findings, stretch = Findings(), (prior.width_factor or 1) ** 2
    seen = _as_the_prior_sees(prior, effects, findings)
    rescaled = any(new.flag != old.flag or new.sd != 1 for new, old in zip(seen, effects, strict=True))
    effects, prior = seen, _filled_in(prior.replace(per="sd" if rescaled else None), seen, spread)
    sources = _sources(prior, effects, findings)
    own_mean = [_first(found, "mean", effect, findings) for found, effect in zip(sources, effects, strict=True)]
    shared = 0.0 if isinstance(prior.mean, MeanVariance) else prior.mean
    mean = np.array([shared if found is None else found[1] for found in own_mean], float)
    random: list[tuple[str, Floats, float, float]] = []
    if isinstance(prior.mean, MeanVariance):
        shares = np.array([found is None for found in own_mean], float)
        random.append(("mean", shares, prior.mean.mean, prior.mean.variance))
    terms = []
    for term, z in _second_stage(prior, effects, findings):
        if term.variance is None and PRIORS[prior.model].learns:
            term = term.replace(variance=defaults.second_stage(float(np.abs(z).max()), spread).variance)
        terms.append(term := _stretched(term, stretch))
        if term.variance:
            random.append((f"theta[{term.member_of or term.name}]", z, term.mean, term.variance))
        else:
            mean += z * term.mean
    groups = [_variance(prior, found, effect, findings) for found, effect in zip(sources, effects, strict=True)]
    findings.stop_if_faulty()
    variances = dict(groups)
    if any(variances[name] != variance for name, variance in groups):
        detail = 'A class has the name of an exposure, or the name "flags". Rename the class.'
        raise refusal("duplicate_name", detail, "/prior")
    places = {name: place for place, name in enumerate(variances)}
    if sum(isinstance(variance, ShapeScale) for variance in variances.values()) < 2:
        prior = prior.replace(variance_multiplier=None)
    stage = None
    if random:
        names, columns, means, widths = zip(*random, strict=True)
        stage = SecondStage(names, np.column_stack(columns), np.array(means), np.array(widths))
    return prior.replace(second_stage=terms or None), EffectPrior(
        model=PRIORS[prior.model],
        mean=mean,
        variances=tuple(_numbers(variance, InverseGamma) for variance in variances.values()),
        variance_group=np.array([places[name] for name, _ in groups], np.int64),
        variance_names=tuple(variances),
        second_stage=stage,
        concentration=_numbers(prior.concentration, Gamma),
        null_probability=_numbers(prior.null_probability, Beta),
        variance_multiplier=_numbers(prior.variance_multiplier, Gamma),
        units=1 / np.array([effect.sd for effect in effects]),
    )


def _as_the_prior_sees(prior: Prior, effects: Sequence[Effect], findings: Findings) -> list[Effect]:
    """A stated number is for an exposure's own scale, so its `sd` becomes 1. A default is per SD on any scale.

    An exposure with a stated mean and a default width has both, which is refused unless they are of a size.
    """
    has_width = prior.given(*WIDTHS)
    has_mean = prior.mean or any(term.mean or term.variance or term.values for term in prior.terms)
    per_sd = prior.per == "sd" if prior.per else not (has_width or has_mean)
    seen, mixed = [], []
    for effect, source in zip(effects, _sources(prior, effects, Findings()), strict=True):
        if per_sd and all(key == "flags" for key, _, _ in source):
            seen.append(effect._replace(flag=effect.flag or effect.two_valued))
            continue
        seen.append(effect._replace(sd=1.0))
        if not (has_width or any(belief.given(*WIDTHS) for _, _, belief in source)):
            mixed += [effect.name] * (not 1 / ALIKE_UNITS < effect.sd < ALIKE_UNITS)
    if mixed:
        cause = f"The scale of {listed(mixed)} is far from one SD, which the default width of the prior is for."
        advice = f"State the width for that scale too, or {remedy('scale', 'sd', mixed[0])}."
        findings.fault("prior_scale", "/prior", cause, advice)
    return seen


def _filled_in(prior: Prior, effects: Sequence[Effect], spread: float | None) -> Prior:
    """The prior with its defaults, by the parameters of its distributions, and with its fixed factors applied."""
    several = prior.variance_by in ("class", "exposure")
    if several and not any(width.variance for width in (prior, *prior.beliefs.values())):
        prior = prior.replace(variance_multiplier=prior.variance_multiplier or defaults.VARIANCE_MULTIPLIER)
    flags, stretch = sum(effect.flag for effect in effects), (prior.width_factor or 1) ** 2
    prior = _by_parameters(defaults.with_defaults(_by_parameters(prior), flags, len(effects) - flags, spread))
    if isinstance(fixed := prior.variance_multiplier, float):
        prior = prior.with_widths(lambda w: _stretched(w, fixed) if isinstance(w.variance, ShapeScale) else w)
        prior = prior.replace(variance_multiplier=None)
    mean = _stretched(prior.mean, stretch) if isinstance(prior.mean, MeanVariance) else prior.mean
    return prior.with_widths(lambda width: _stretched(width, stretch)).replace(width_factor=None, mean=mean)


def _stretched(part: Any, factor: float) -> Any:
    """A part of a prior, with its variance multiplied."""
    if isinstance(given := part.variance, ShapeScale):
        return part.replace(variance=given.replace(scale=given.scale * factor))
    return part.replace(variance=given and given * factor)


def _numbers(value: Any, distribution: Any) -> Any:
    return distribution(**dict(value)) if isinstance(value, ShapeScale | AlphaBeta) else value


def _by_parameters(prior: Prior) -> Prior:
    """Turn ranges and moments into the parameters of distributions."""

    def width(belief: Any) -> Any:
        if ends := belief.difference_range or list(map(math.log, belief.ratio_range or ())):
            variance: Any = ((ends[1] - ends[0]) / (2 * Z95)) ** 2
            if PRIORS[prior.model].learns:
                variance = {"shape": defaults.VARIANCE_SHAPE, "scale": variance * (defaults.VARIANCE_SHAPE - 1)}
            derived = _derived(Belief, mean=sum(ends) / 2, variance=variance)
            return belief.replace(mean=derived.mean, variance=derived.variance, ratio_range=None, difference_range=None)
        if isinstance(given := belief.variance, Moments):
            ratio = given.mean**2 / given.variance
            return belief.replace(variance=_derived(ShapeScale, shape=ratio + 2, scale=given.mean * (ratio + 1)))
        return belief

    changes: dict[str, Any] = {}
    for key in "concentration", "variance_multiplier":
        if isinstance(given := getattr(prior, key), Moments):
            scale = given.variance / given.mean
            changes[key] = _derived(ShapeScale, shape=given.mean**2 / given.variance, scale=scale)
    if isinstance(share := prior.null_probability, Moments):
        size = share.mean * (1 - share.mean) / share.variance - 1
        changes["null_probability"] = _derived(AlphaBeta, alpha=share.mean * size, beta=(1 - share.mean) * size)
    return prior.with_widths(width).replace(**changes)


def _derived(part: Any, **parameters: Any) -> Any:
    try:
        return part(**parameters)
    except ValueError:
        detail = "A range, or a mean and variance, is too extreme to compute with. Give more moderate values."
        raise refusal("extreme_prior", detail, "/prior") from None


Source = list[tuple[str, str, Belief]]  # the key, the name and the values of each belief, the most particular first


def _sources(prior: Prior, effects: Sequence[Effect], findings: Findings) -> list[Source]:
    by_class, classes = prior.by_class or {}, {label: None for effect in effects for label in effect.classes}
    for label in by_class:
        if label not in classes:
            findings.fault("unknown_name", pointer("prior", "by_class", label), _no_class(label, classes))
    if not classes and "class" in (prior.variance_by, prior.second_stage):
        key = "variance_by" if prior.variance_by == "class" else "second_stage"
        detail = 'No exposure has a class. Give the exposures their "class".'
        findings.fault("no_classes", pointer("prior", key), detail)
    by_exposure = _by_column(prior.by_exposure or {}, effects, "/prior/by_exposure", findings)
    return [
        [
            *([("by_exposure", effect.column, by_exposure[effect.column])] if effect.column in by_exposure else []),
            *(("by_class", label, by_class[label]) for label in effect.classes if label in by_class),
            *([("flags", "flags", prior.flags)] if prior.flags and effect.flag else []),
        ]
        for effect in effects
    ]


def _no_class(label: str, classes: dict[str, None]) -> str:
    return no_match(label.replace("*", ""), classes, "class")


def _by_column(given: dict[str, Any], effects: Sequence[Effect], at: str, findings: Findings) -> dict[str, Any]:
    """Values by name or pattern, as values by column. An exact name wins, and then the longer pattern."""
    columns, found = {effect.column: None for effect in effects}, dict[str, Any]()
    for pattern in sorted(given, key=lambda pattern: (pattern in columns, len(pattern))):
        if not (hits := matches(pattern, columns)):
            findings.fault("unknown_name", at + pointer(pattern), no_match(pattern, columns, "exposure"))
        found |= dict.fromkeys(hits, given[pattern])
    return found


def _first(source: Source, field: str, effect: Effect, findings: Findings) -> tuple[str, Any] | None:
    """The name and the value of the most particular belief that gives `field`."""
    giving = [(key, name, getattr(belief, field)) for key, name, belief in source if getattr(belief, field) is not None]
    if not giving:
        return None
    key, name, value = giving[0]
    # Two classes may fix the same number, but they cannot both own an exposure's random variance.
    if any(k == key and (v != value or isinstance(v, ShapeScale)) for k, _, v in giving[1:]):
        detail = (
            f"{quoted(effect.column)} is in the classes {listed(effect.classes)}, and more than one sets its {field}. "
            'Give it its own under "by_exposure".'
        )
        findings.fault("overlapping_classes", "/prior/by_class", detail)
    return name, value


def _variance(prior: Prior, source: Source, effect: Effect, findings: Findings) -> tuple[str, Any]:
    """The name and the prior of the variance that an effect has."""
    by_class = prior.variance_by == "class" and effect.classes
    if by_class and len(effect.classes) > 1:
        detail = (
            f"{quoted(effect.column)} is in the classes {listed(effect.classes)}, and can have only one variance. "
            'Give each exposure one class, or use a "second_stage" instead.'
        )
        findings.fault("overlapping_classes", "/prior/variance_by", detail)
        return "variance", prior.variance
    own = _first([each for each in source if not (by_class and each[0] == "flags")], "variance", effect, findings)
    name, value = own or (effect.classes[0] if by_class else None, prior.variance)
    name = effect.name if prior.variance_by == "exposure" else name
    return f"variance[{name}]" if name else "variance", value


def _second_stage(prior: Prior, effects: Sequence[Effect], findings: Findings) -> list[tuple[SecondStageTerm, Floats]]:
    """Each term, with its value for each effect."""
    classes = {label: None for effect in effects for label in effect.classes}
    by_class = prior.second_stage == "class"
    terms = [SecondStageTerm.parse({"class": label}) for label in classes] if by_class else prior.terms
    found: dict[str | None, tuple[SecondStageTerm, Floats]] = {}
    for place, term in enumerate(terms):
        at, name = pointer("prior", "second_stage", place), term.member_of or term.name
        if term.member_of:
            values = {effect.column: term.member_of in effect.classes for effect in effects}
        else:
            values = _by_column(term.values or {}, effects, f"{at}/values", findings)
        if term.member_of and term.member_of not in classes:
            findings.fault("unknown_name", f"{at}/class", _no_class(term.member_of, classes))
        elif absent := [effect.column for effect in effects if effect.column not in values]:
            detail = f'There is no value for {listed(absent)}. Add them, or "*": 0 for all the rest.'
            findings.fault("missing_key", f"{at}/values", detail)
        elif name in found or not any(values.values()):
            detail = f"The term {quoted(name)} is given twice, or is zero for every exposure. Remove it."
            findings.fault("invalid_value", at, detail)
        else:
            found[name] = term, np.array([values[effect.column] for effect in effects], float)
    return list(found.values())
