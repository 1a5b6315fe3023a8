"""Recognising the columns of a complex survey's design."""

import re

from coexpo.design.findings import Findings
from coexpo.errors import remedy
from coexpo.spec.sampling_design import Survey
from coexpo.table.description import Description, Profile
from coexpo.wording import listed

WEIGHTS = re.compile(
    r"wt\w*(\dyr|prp)|wtdr(d1|2d)(pp)?|wtpf\w+\d|wtfa(_\w+)?|_(llcp|final)wt\d?|(per|saq)wt(\d\df)?|pwgtp|wt_itvex"
    r"|(an|d|p)weight|pspwght|(sampl(e|ing)|samp|survey|svy|final|design|prob(ability)?|pop)[_. ]?w(eigh|gh?)?ts?",
    re.IGNORECASE,
)
UNITS = re.compile(
    r"sd(mv|p)(psu|stra)\d?|_ststr|var(str|psu)|ppsu|pstrat|strat_p|kstrata|(\w*_)?psu(_?(id|p))?"
    r"|(sampl(e|ing)|survey|svy|design)[_. ]?(strat(a|um)|cluster|unit)",
    re.IGNORECASE,
)
LABELS = re.compile(r"\b(sampl(e|ing)|survey|design) weight|primary sampling unit|pseudo-(psu|stratum)", re.IGNORECASE)
BESIDE_THEM = re.compile(r"strat(a|um)|cluster|fpc", re.IGNORECASE)
"""Alone, these may be matched sets or anything else."""


def design_columns(description: Description, survey: Survey | None, findings: Findings) -> list[str]:
    """The table's sampling weights, strata and sampling units, by their names and labels, that the fit leaves out."""
    columns = [profile for profile in description.columns if profile.distinct not in (0, 1)]
    if not any(map(_is_design, columns)):
        return []
    names = [profile.name for profile in columns if _is_design(profile) or BESIDE_THEM.fullmatch(profile.name)]
    effect = "The estimates describe the sample and not the population, and the intervals may be too narrow."
    if survey:  # a table often has other weights, for other subsamples
        lacks = [WEIGHTS] * (not survey.weights) + [UNITS] * (not survey.given("psu", "replicates"))
        used = {survey.weights, survey.strata, survey.psu}
        names = [name for name in names if name not in used and any(kind.fullmatch(name) for kind in lacks)]
        effect = "The intervals may be too narrow." if survey.weights else effect
    if names:
        cause = f"The table has columns of a survey design ({listed(names)}), which the fit does not allow for."
        findings.warn("survey_design", "/survey", cause, effect, f"To allow for it, {remedy('survey')}.")
    return names


def _is_design(profile: Profile) -> bool:
    name = profile.name
    # The Demographic and Health Surveys' weight has six implied decimals, which tells it from any fifth variable.
    dhs = name.casefold() in ("v005", "hv005", "mv005") and profile.whole and (profile.maximum or 0) > 1e5
    weight = profile.type == "numeric" and (profile.minimum or 0) >= 0 and WEIGHTS.fullmatch(name)
    return bool(dhs or weight or UNITS.fullmatch(name) or LABELS.search(profile.label or ""))
